"""Tell the user what training found and what it dropped, before the long work starts."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from tuplet.photos.training.sources import Sources
from tuplet.photos.training.vocabulary import Choices, Vocabulary
from tuplet.text.counting import counted

_LABELS_SHOWN, _DROPPED_SHOWN = 8, 4


def data_report(
    photos: Sequence[str],
    sources: Sources,
    vocabulary: Vocabulary,
    choices: Choices,
    n_extracted: int,
    without_tuples: Sequence[str],
) -> str:
    """A line of counts, a line for each field's labels, and a line for each kind of thing that was dropped.

    The captions gave `n_extracted` tuples in all, and those in `without_tuples` gave none.
    """
    lines = [_counts_line(len(photos), sources, n_extracted)]
    lines += [_labels_line(name, labels, choices.known) for name, labels in vocabulary.labels.items()]
    dropped = _dropped_inputs(photos, sources, without_tuples) + _dropped_words(vocabulary)
    if dropped:
        lines += ["Dropped:", *dropped]
    return "\n".join(lines)


def _counts_line(n_photos: int, sources: Sources, n_extracted: int) -> str:
    parts = [f"Found {counted(n_photos, 'photo')}"]
    if sources.captions:
        origin = f" in {sources.origin}" if sources.origin else ""
        n_captions = sum(map(len, sources.captions.values()))
        contents = f"{counted(n_captions, 'caption')}, {counted(n_extracted, 'tuple')}"
        parts.append(f"{len(sources.captions):,} with captions{origin}: {contents}")
    if sources.written:
        joint = "and " if sources.captions else ""
        n_written = sum(map(len, sources.written.values()))
        parts.append(f"{joint}{len(sources.written):,} with {counted(n_written, 'tuple')} of your own")
    if sources.denied:
        parts.append(f'{len(sources.denied):,} with a "not"')
    return ", ".join(parts) + "."


def _labels_line(name: str, labels: Counter[str], known: Mapping[str, Collection[str]]) -> str:
    summary = counted(len(labels), "label")
    if known:
        n_new = sum(label.lower() not in known.get(name, ()) for label in labels)
        summary += f", {n_new:,} of them new"
    commonest = ", ".join(f"{label} {count:,}" for label, count in labels.most_common(_LABELS_SHOWN))
    return f"  {name}: {summary}. Photos each: {commonest or 'none'}"


def _dropped_inputs(photos: Sequence[str], sources: Sources, without_tuples: Sequence[str]) -> list[str]:
    by_reason = {
        "photos with no caption or tuple": sorted({photo for photo in photos if not sources.describes(photo)}),
        "names that fit no photo": sources.unmatched,
        "captions that gave no tuple": [repr(caption[:60]) for caption in without_tuples],
    }
    return [f"  {reason}: {len(cases):,}, such as {cases[0]}" for reason, cases in by_reason.items() if cases]


def _dropped_words(vocabulary: Vocabulary) -> list[str]:
    lines = []
    for name in vocabulary.labels:
        for (field, reason), words in vocabulary.dropped.items():
            if field == name:
                commonest = ", ".join(word for word, _ in words.most_common(_DROPPED_SHOWN))
                lines.append(f"  {name} words that {reason}: {len(words):,}, such as {commonest}")
    return lines
