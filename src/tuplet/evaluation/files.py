"""Score a file of predictions against files of gold. The predictions show which command made them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tuplet.errors import InputError
from tuplet.evaluation.measures import Scores
from tuplet.evaluation.predictions import read_predictions
from tuplet.evaluation.records import score_alignments, score_parses
from tuplet.evaluation.scores import score_extraction, score_photos
from tuplet.evaluation.tuples import WrittenTuple, scored_fields
from tuplet.photos.fields import FIELDS
from tuplet.photos.files.finding import NameMatcher


class _Entry(NamedTuple):
    """The tuples of a photo or of one caption, predicted or gold."""

    image: str  # empty if it is not named
    caption: str | None
    tuples: list[WrittenTuple]


def evaluate(predictions: Path, gold: Sequence[Path]) -> Scores:
    """The scores of any command's results, and how much of the gold is `unanswered`."""
    first_row = next(read_predictions(predictions), None)
    keys = {} if first_row is None else first_row.cells
    if "aligned" in keys:
        return score_alignments(predictions, gold)
    if "records" in keys:
        return score_parses(predictions, gold)

    predicted_entries = _read_entries(predictions)
    gold_entries = [entry for path in gold for entry in _read_entries(path)]
    if "caption" in keys:
        return _score_captions(predicted_entries, gold_entries, predictions)
    return _score_photos(predicted_entries, gold_entries, predictions)


def _score_captions(predicted: Sequence[_Entry], gold: Sequence[_Entry], path: Path) -> Scores:
    """Score each gold caption against the prediction with the same photo and text."""
    extracted = {(entry.image, entry.caption): entry.tuples for entry in predicted}
    find_image = _image_matcher(predicted)
    captions = []
    unanswered = 0
    for entry in gold:
        # Captions that were extracted without their photos' names match on the text alone.
        key = (find_image(entry.image) or "", entry.caption)
        if key not in extracted:
            unanswered += 1
        captions.append((extracted.get(key, []), entry.tuples))
    if unanswered == len(captions):
        raise _no_match(gold[0].caption, predicted[0].caption, path)
    return score_extraction(captions) | {"unanswered": unanswered}


def _score_photos(predicted: Sequence[_Entry], gold: Sequence[_Entry], path: Path) -> Scores:
    """Score each gold photo's prediction against the tuples of all its captions."""
    gold_by_image: dict[str, list[WrittenTuple]] = defaultdict(list)
    for entry in gold:
        gold_by_image[entry.image] += entry.tuples

    annotated = {entry.image: entry.tuples for entry in predicted}
    find_image = _image_matcher(predicted)
    photos = []
    unanswered = 0
    for gold_image, gold_tuples in gold_by_image.items():
        image = find_image(gold_image) or ""
        if image not in annotated:
            unanswered += 1
        photos.append((annotated.get(image, []), gold_tuples))
    if unanswered == len(photos):
        raise _no_match(gold[0].image, predicted[0].image, path)
    return score_photos(photos, _predicted_fields(predicted)) | {"unanswered": unanswered}


def _image_matcher(entries: Sequence[_Entry]) -> NameMatcher:
    return NameMatcher(list({entry.image for entry in entries}))


def _predicted_fields(predicted: Sequence[_Entry]) -> list[str]:
    """The fields to score: those of the first predicted tuple."""
    for entry in predicted:
        if entry.tuples:
            return scored_fields(entry.tuples[0])
    return scored_fields(FIELDS)


def _no_match(gold_example: str | None, predicted_example: str | None, path: Path) -> InputError:
    return InputError(
        f"No prediction matches the gold. The gold has {gold_example!r}, and {path} has {predicted_example!r}."
    )


def _read_entries(path: Path) -> list[_Entry]:
    entries = []
    for row in read_predictions(path):
        try:
            tuples = [_labels_by_field(written) for written in row.cells["tuples"]]
            caption = " ".join(row.cells["caption"].split()) if "caption" in row.cells else None
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(
                f'{path}, line {row.line}, needs "tuples": a list of objects whose fields are words or lists of words.'
            ) from error
        entries.append(_Entry(str(row.cells.get("image") or ""), caption, tuples))
    if not entries:
        raise InputError(f"{path} is empty.")
    return entries


def _labels_by_field(written: dict[str, Any]) -> WrittenTuple:
    """A tuple's fields, without its probability. The results of annotate have them under "labels"."""
    fields = dict(written.get("labels", written).items())
    fields.pop("probability", None)
    for labels in fields.values():
        if labels and not all(isinstance(label, str) for label in labels):
            raise TypeError(f"{labels!r} is not a word or a list of words.")
    return fields
