"""Score tuples: precision, recall and hit@5 for photos, and F1 for extraction from captions."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, TypeAlias, TypedDict

from tuplet.evaluation.measures import MicroAverage, Scores, mean_percent
from tuplet.evaluation.tuples import WrittenTuple, scored_fields, triples
from tuplet.photos.fields import EMPTY, FIELDS

_TOP = 5  # of a photo's predicted tuples are scored

Tuples: TypeAlias = Sequence[WrittenTuple]


class PhotoScores(TypedDict):
    """One photo's scores, as shares from 0 to 1."""

    precision: list[float]  # for each field
    recall: list[float | None]  # for each field, with None where the gold has no label
    hit: bool


def photo_scores(predicted: Tuples, gold: Tuples, fields: Sequence[str] = FIELDS) -> PhotoScores:
    """Score one photo's first five predicted tuples.

    A field's precision is the share of its distinct predicted labels that are in the gold, and its recall the share
    of its gold labels that were predicted. A hit is a predicted tuple that equals a gold one. An empty label is never
    correct, and a photo with no prediction scores 0.
    """
    predicted_triples = triples(predicted[:_TOP], fields)
    gold_triples = triples(gold, fields)
    hit = any(EMPTY not in triple for triple in predicted_triples & gold_triples)
    scores = PhotoScores(precision=[], recall=[], hit=hit)
    for field in range(len(fields)):
        predicted_labels = {triple[field] for triple in predicted_triples}
        gold_labels = {triple[field] for triple in gold_triples} - {EMPTY}
        correct = len(predicted_labels & gold_labels)
        scores["precision"].append(correct / len(predicted_labels) if predicted_labels else 0)
        scores["recall"].append(correct / len(gold_labels) if gold_labels else None)
    return scores


def score_photos(photos: Iterable[tuple[Tuples, Tuples]], fields: Sequence[str] = FIELDS) -> Scores:
    """The means of `photo_scores` over photos, and then over fields. Each photo is its predicted and gold tuples."""
    by_photo = [photo_scores(predicted, gold, fields) for predicted, gold in photos]
    by_field = {}
    for field, name in enumerate(fields):
        precisions = [scores["precision"][field] for scores in by_photo]
        recalls = [scores["recall"][field] for scores in by_photo]
        by_field[name] = {
            "precision": mean_percent(precisions),
            "recall": mean_percent([recall for recall in recalls if recall is not None]),
        }
    return {
        "photos": len(by_photo),
        "precision": fmean(scores["precision"] for scores in by_field.values()),
        "recall": fmean(scores["recall"] for scores in by_field.values()),
        "hit@5": mean_percent([scores["hit"] for scores in by_photo]),
        "fields": by_field,
    }


def score_extraction(captions: Iterable[tuple[Tuples, Tuples]]) -> Scores:
    """Micro scores over each caption's predicted and gold ⟨predicate, actor, locative⟩. Here, empty is a label."""
    micro = MicroAverage()
    for predicted, gold in captions:
        micro.add(triples(predicted), triples(gold))
    return {"captions": micro.examples, **micro.scores()}


def score_held_out(held_out: Sequence[tuple[Mapping[str, Any], Iterable[Sequence[str | None]]]]) -> Scores:
    """`score_photos` on an `Annotator`'s `held_out`: each photo's result, and the tuples of its own captions."""
    first_result, _ = held_out[0]
    fields = list(first_result["fields"])
    photos = []
    for result, caption_tuples in held_out:
        predicted = [scored["labels"] for scored in result["tuples"]]
        gold = [dict(zip(fields, labels, strict=True)) for labels in caption_tuples]
        photos.append((predicted, gold))
    return score_photos(photos, scored_fields(fields))
