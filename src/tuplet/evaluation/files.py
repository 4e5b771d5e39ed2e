"""Score a file of predictions against files of gold tuples."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tuplet.errors import InputError
from tuplet.evaluation.predictions import read_predictions
from tuplet.evaluation.records import score_alignments, score_parses
from tuplet.evaluation.scores import score_extraction, score_photos
from tuplet.evaluation.tuples import scored_fields
from tuplet.photos.fields import FIELDS
from tuplet.photos.files.finding import NameMatcher


class _Entry(NamedTuple):
    image: str
    caption: str | None
    tuples: list[dict[str, Any]]


def evaluate(predictions: Path, gold: Sequence[Path]) -> dict[str, Any]:
    """The scores of any command's results, and how much of the gold is `unanswered`."""
    first = next(read_predictions(predictions), None)
    if first and ("aligned" in first.cells or "records" in first.cells):
        return (score_alignments if "aligned" in first.cells else score_parses)(predictions, gold)
    answers, truth = _read(predictions), [entry for path in gold for entry in _read(path)]
    match = NameMatcher(list({entry.image for entry in answers}))
    pairs: list[tuple[Any, Any]]
    if by_caption := answers[0].caption is not None:
        extracted = {(entry.image, entry.caption): entry.tuples for entry in answers}
        # Captions that were extracted without their photos' names match on the text alone.
        pairs = [(extracted.get((match(entry.image) or "", entry.caption)), entry.tuples) for entry in truth]
    else:
        annotated = {entry.image: entry.tuples for entry in answers}
        by_photo: dict[str, list[Any]] = defaultdict(list)
        for entry in truth:
            by_photo[entry.image] += entry.tuples
        pairs = [(annotated.get(match(image) or ""), tuples) for image, tuples in by_photo.items()]
    unanswered = sum(predicted is None for predicted, _ in pairs)
    if unanswered == len(pairs):
        theirs, ours = (entry.caption if by_caption else entry.image for entry in (truth[0], answers[0]))
        raise InputError(f"No prediction matches the gold. The gold has {theirs!r}, and {predictions} has {ours!r}.")
    pairs = [(predicted or [], tuples) for predicted, tuples in pairs]
    fields = scored_fields(next((entry.tuples[0] for entry in answers if entry.tuples), FIELDS))
    return (score_extraction(pairs) if by_caption else score_photos(pairs, fields)) | {"unanswered": unanswered}


def _read(path: Path) -> list[_Entry]:
    entries = []
    for line, cells, _ in read_predictions(path):
        try:
            tuples = [written.get("labels", written) for written in cells["tuples"]]
            values = [value or [] for written in tuples for name, value in written.items() if name != "probability"]
            readable = all(isinstance(word, str) for value in values for word in value)
            caption = " ".join(cells["caption"].split()) if "caption" in cells else None
        except (AttributeError, KeyError, TypeError):
            readable = False
        if not readable:
            raise InputError(
                f'{path}, line {line}, needs "tuples": a list of objects whose fields are words or lists of words.'
            )
        entries.append(_Entry(str(cells.get("image") or ""), caption, tuples))
    if not entries:
        raise InputError(f"{path} is empty.")
    return entries
