"""Turn what is said of an archive's photos into examples, and say what was found."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tuplet.captions.decoding import CaptionTuple
from tuplet.errors import InputError
from tuplet.photos.calibration import CAPTIONS
from tuplet.photos.training.mentions import with_mentions
from tuplet.photos.training.sources import Sources
from tuplet.photos.training.vocabulary import Choices, Vocabulary, build_vocabulary


class Extractor(Protocol):
    def predict(self, captions: Iterable[str]) -> list[list[CaptionTuple]]: ...


class Denial(NamedTuple):
    """What the user says that a photo is not, by field."""

    words: Mapping[str, Sequence[str]]
    but: Mapping[str, Sequence[str]]  # what they say that it is, which stands: not a dog, but a poodle


@dataclass(frozen=True)
class Archive:
    """The photos that there is something to learn from. Each list has an entry for each."""

    photos: list[str]
    vocabulary: Vocabulary
    denials: list[Denial | None]
    coverage: list[float]  # how fully it is described: 1 for five captions or a tuple of the user's
    groups: list[int]  # photos that share a caption share a group
    counts: dict[str, int]
    report: str

    def of_rows(self, rows: Sequence[int]) -> "Archive":
        return replace(
            self,
            photos=[self.photos[row] for row in rows],
            vocabulary=self.vocabulary.of_rows(rows),
            denials=[self.denials[row] for row in rows],
            coverage=[self.coverage[row] for row in rows],
            groups=[self.groups[row] for row in rows],
        )


def read_archive(photos: list[str], sources: Sources, extractor: Extractor, choices: Choices) -> Archive:
    described = list(filter(sources.describes, photos))
    captions = [sources.captions.get(photo, []) for photo in described]
    written = [sources.written.get(photo, []) for photo in described]
    denials = [_denial(sources, photo) for photo in described]
    texts = [text for found in captions for text in found]
    distinct = list(dict.fromkeys(texts))
    extracted = dict(zip(distinct, extractor.predict(distinct) if distinct else [], strict=True))
    taught = {text: with_mentions(text, said, choices.known.get("actor", ())) for text, said in extracted.items()}
    vocabulary = build_vocabulary(
        [[said for text in some for said in taught[text]] for some in captions], choices, written
    )
    kept = [row for row, example in enumerate(vocabulary.examples) if example or denials[row]]
    if not kept:
        raise InputError(
            f"No caption gave a tuple. They should be English and say what is shown, unlike: {texts[0]!r}"
            if texts and not any(extracted.values())
            else "No photo is left with a label. Check the tuples, the vocabulary and what is dropped."
        )

    telling = [[text for text in some if extracted[text]] for some in captions]
    coverage = [1.0 if rows else min(len(some) / CAPTIONS, 1) for some, rows in zip(telling, written, strict=True)]
    n_extracted = sum(len(extracted[text]) for text in texts)
    counts = {"captions": len(texts), "tuples": n_extracted + sum(map(len, written))}
    left_out = {
        "photos with no caption or tuple": sorted(set(photos).difference(described)),
        "names that fit no photo": sources.unmatched,
        "captions that gave no tuple": [repr(text[:60]) for text in texts if not extracted[text]],
    }
    lines = [_found(photos, sources, n_extracted), *_labels(vocabulary, choices), *_dropped(left_out, vocabulary)]
    whole = Archive(described, vocabulary, denials, coverage, _groups(telling), counts, "\n".join(lines))
    return whole.of_rows(kept)


def _denial(sources: Sources, photo: str) -> Denial | None:
    if photo not in sources.denied:
        return None
    return Denial(_merged(sources.denied[photo]), _merged(sources.written.get(photo, [])))


def _merged(rows: Sequence[Mapping[str, Sequence[str]]]) -> dict[str, list[str]]:
    words: dict[str, list[str]] = {}
    for row in rows:
        for name, some in row.items():
            words.setdefault(name, []).extend(some)
    return words


def _found(photos: list[str], sources: Sources, n_extracted: int) -> str:
    parts = [f"Found {len(photos):,} photos"]
    if sources.captions:
        origin = f" in {sources.origin}" if sources.origin else ""
        n_captions = sum(map(len, sources.captions.values()))
        parts.append(
            f"{len(sources.captions):,} with captions{origin}: {n_captions:,} captions, {n_extracted:,} tuples"
        )
    if sources.written:
        joint = "and " if sources.captions else ""
        n_written = sum(map(len, sources.written.values()))
        parts.append(f"{joint}{len(sources.written):,} with {n_written:,} tuples of your own")
    if sources.denied:
        parts.append(f'{len(sources.denied):,} with a "not"')
    return ", ".join(parts) + "."


def _labels(vocabulary: Vocabulary, choices: Choices) -> Iterable[str]:
    for name, labels in vocabulary.labels.items():
        common = ", ".join(f"{label} {count:,}" for label, count in labels.most_common(8))
        new = [label for label in labels if label.lower() not in choices.known.get(name, ())]
        added = f", {len(new):,} of them new" if choices.known else ""
        yield f"  {name}: {len(labels):,} labels{added}. Photos each: {common or 'none'}"


def _dropped(left_out: Mapping[str, Sequence[str]], vocabulary: Vocabulary) -> list[str]:
    lines = [f"  {what}: {len(cases):,}, such as {cases[0]}" for what, cases in left_out.items() if cases]
    lines += [
        f"  {name} words that {reason}: {len(words):,}, such as {_commonest(words)}"
        for name in vocabulary.labels
        for (field, reason), words in vocabulary.dropped.items()
        if field == name
    ]
    return ["Dropped:", *lines] if lines else []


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
