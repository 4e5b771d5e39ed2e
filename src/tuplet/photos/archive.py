"""Pair photos with their captions' tuples, and say what was found."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tuplet.captions.extractor import TupleExtractor
from tuplet.errors import InputError
from tuplet.io.captions import read_captions
from tuplet.io.photo_files import NameMatcher
from tuplet.photos.fields import FIELDS
from tuplet.photos.vocabulary import Vocabulary, build_vocabulary

Captions: TypeAlias = str | os.PathLike[str] | Mapping[str, str | Sequence[str]] | Iterable[tuple[str | None, str]]


@dataclass
class Archive:
    """The photos that there is something to learn from."""

    photos: list[str]
    groups: list[int]  # photos that share a caption share a group
    vocabulary: Vocabulary
    counts: dict[str, int]
    report: str


def read_archive(
    photos: list[str],
    captions: Captions,
    extractor: TupleExtractor,
    max_labels: int,
    exclude: Mapping[str, Collection[str]],
) -> Archive:
    captioned, unmatched = _match(photos, captions)
    texts = [text for found in captioned.values() for text in found]
    extracted = dict(zip(texts, extractor.predict(texts), strict=True))
    tuples = [[written for text in found for written in extracted[text]] for found in captioned.values()]
    vocabulary = build_vocabulary(tuples, max_labels, exclude)
    kept = [photo for photo, example in zip(captioned, vocabulary.examples, strict=True) if example]
    if not kept:
        raise InputError(f"No caption gave a tuple. They should be English and say what is shown, unlike: {texts[0]!r}")
    vocabulary.examples = [example for example in vocabulary.examples if example]

    counts = {"photos": len(kept), "captions": len(texts), "tuples": sum(map(len, tuples))}
    lines = [
        f"Found {len(photos):,} photos, {len(captioned):,} with captions: "
        f"{len(texts):,} captions, {counts['tuples']:,} tuples."
    ]
    for name in FIELDS:
        common = ", ".join(f"{label} {count:,}" for label, count in vocabulary.labels[name].most_common(8))
        lines.append(f"  {name}: {len(vocabulary.labels[name]):,} labels. Photos each: {common or 'none'}")
    left_out = {
        "photos with no caption": [photo for photo in photos if photo not in captioned],
        "captions whose photo was not found": unmatched,
        "captions that gave no tuple": [repr(text[:60]) for text in texts if not extracted[text]],
    }
    dropped = [f"  {what}: {len(cases):,}, such as {cases[0]}" for what, cases in left_out.items() if cases]
    dropped += [
        f"  {name} words that {reason}: {len(words):,}, such as {_commonest(words)}"
        for name in FIELDS
        for (field, reason), words in vocabulary.dropped.items()
        if field == name
    ]
    report = "\n".join(lines + ["Dropped:"] * bool(dropped) + dropped)
    groups = _groups([[text for text in captioned[photo] if extracted[text]] for photo in kept])
    return Archive(kept, groups, vocabulary, counts, report)


def _commonest(words: Counter[str]) -> str:
    return ", ".join(word for word, _ in words.most_common(4))


def _match(photos: list[str], captions: Captions) -> tuple[dict[str, list[str]], list[str]]:
    """Each photo's captions, in the photos' order, and the names that match no photo."""
    pairs: Iterable[tuple[str | None, str]]
    if isinstance(captions, str | os.PathLike):
        pairs = read_captions(captions)
    elif isinstance(captions, Mapping):
        pairs = (
            (name, text) for name, texts in captions.items() for text in ([texts] if isinstance(texts, str) else texts)
        )
    else:
        pairs = captions
    match = NameMatcher(photos)
    found: dict[str, list[str]] = {photo: [] for photo in photos}
    unmatched = []
    for name, text in pairs:
        if text and (path := match(str(name or ""))):
            found[path].append(text)
        elif text:
            unmatched.append(str(name or "(no name)"))
    if not any(found.values()):
        if not (unmatched and photos):
            raise InputError("Training needs photos, and captions that are not empty.")
        raise InputError(
            f"No caption matches a photo. A caption names {unmatched[0]}, and a photo is {photos[0]}.\n"
            "A name must be the end of a photo's path, with its extension."
        )
    return {photo: texts for photo, texts in found.items() if texts}, unmatched


def _groups(captions: list[list[str]]) -> list[int]:
    """Connected components of the photos, where a shared caption is a link."""
    first: dict[str, int] = {}
    links = [
        (photo, first.setdefault(" ".join(text.casefold().split()), photo))
        for photo, texts in enumerate(captions)
        for text in texts
    ]
    graph = sparse.coo_array(([1] * len(links), tuple(zip(*links, strict=True))), shape=(len(captions),) * 2)
    return connected_components(graph, directed=False)[1].tolist()
