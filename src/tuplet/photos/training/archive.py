"""Turn what is said of an archive's photos into examples, and say what was found."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tuplet.captions.decoding import CaptionTuple
from tuplet.errors import InputError
from tuplet.photos.training.sources import Sources
from tuplet.photos.training.vocabulary import Choices, Vocabulary, build_vocabulary


class Extractor(Protocol):
    def predict(self, captions: Iterable[str]) -> list[list[CaptionTuple]]: ...


@dataclass
class Archive:
    """The photos that there is something to learn from."""

    photos: list[str]
    groups: list[int]  # photos that share a caption share a group
    vocabulary: Vocabulary
    counts: dict[str, int]
    report: str


def read_archive(photos: list[str], sources: Sources, extractor: Extractor, choices: Choices) -> Archive:
    described = [photo for photo in photos if photo in sources.captions or photo in sources.written]
    captions = [sources.captions.get(photo, []) for photo in described]
    written = [sources.written.get(photo, []) for photo in described]
    texts = [text for found in captions for text in found]
    distinct = list(dict.fromkeys(texts))
    extracted = dict(zip(distinct, extractor.predict(distinct), strict=True))
    tuples = [[said for text in found for said in extracted[text]] for found in captions]
    vocabulary = build_vocabulary(tuples, choices, written)
    kept = [row for row, example in enumerate(vocabulary.examples) if example]
    if not kept:
        raise InputError(
            f"No caption gave a tuple. They should be English and say what is shown, unlike: {texts[0]!r}"
            if texts and not any(tuples)
            else "No photo is left with a label. Check the tuples, the vocabulary and what is dropped."
        )
    vocabulary.examples = [vocabulary.examples[row] for row in kept]

    counts = {"captions": len(texts), "tuples": sum(map(len, tuples)) + sum(map(len, written))}
    parts = [f"Found {len(photos):,} photos"]
    if texts:
        origin = f" in {sources.origin}" if sources.origin else ""
        parts.append(f"{len(sources.captions):,} with captions{origin}: {len(texts):,} captions")
        parts.append(f"{sum(map(len, tuples)):,} tuples")
    if sources.written:
        parts.append(
            f"{'and ' * bool(texts)}{len(sources.written):,} with {sum(map(len, written)):,} tuples of your own"
        )
    lines = [", ".join(parts) + "."]
    for name, labels in vocabulary.labels.items():
        common = ", ".join(f"{label} {count:,}" for label, count in labels.most_common(8))
        lines.append(f"  {name}: {len(labels):,} labels. Photos each: {common or 'none'}")
    left_out = {
        "photos with no caption or tuple": sorted(set(photos).difference(described)),
        "names that fit no photo": sources.unmatched,
        "captions that gave no tuple": [repr(text[:60]) for text in texts if not extracted[text]],
    }
    dropped = [f"  {what}: {len(cases):,}, such as {cases[0]}" for what, cases in left_out.items() if cases]
    dropped += [
        f"  {name} words that {reason}: {len(words):,}, such as {_commonest(words)}"
        for name in choices.fields
        for (field, reason), words in vocabulary.dropped.items()
        if field == name
    ]
    report = "\n".join(lines + ["Dropped:"] * bool(dropped) + dropped)
    groups = _groups([[text for text in captions[row] if extracted[text]] for row in kept])
    return Archive([described[row] for row in kept], groups, vocabulary, counts, report)


def _commonest(words: Counter[str]) -> str:
    return ", ".join(word for word, _ in words.most_common(4))


def _groups(captions: list[list[str]]) -> list[int]:
    """Connected components of the photos, where a shared caption is a link."""
    first: dict[str, int] = {}
    links = [(0, 0)] + [
        (photo, first.setdefault(" ".join(text.casefold().split()), photo))
        for photo, texts in enumerate(captions)
        for text in texts
    ]
    graph = sparse.coo_array(([1] * len(links), tuple(zip(*links, strict=True))), shape=(len(captions),) * 2)
    return connected_components(graph, directed=False)[1].tolist()
