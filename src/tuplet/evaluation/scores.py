"""Precision, recall and hit@5 for photos, and F1 for extraction, all in percent."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from tuplet.evaluation.records import micro_scores
from tuplet.evaluation.tuples import triples
from tuplet.photos.fields import EMPTY, FIELDS

Tuples = Sequence[Mapping[str, Any]]


def _percent(shares: Sequence[float]) -> float:
    return 100 * fmean(shares) if shares else 0.0


def score_photos(photos: Iterable[tuple[Tuples, Tuples]]) -> dict[str, Any]:
    """From each photo's predicted tuples, best first, and its gold ones. The first five count.

    Precision is the share of a field's distinct predicted values that are in the photo's gold, and
    recall the share of its gold values that were predicted. Each is averaged over photos (for recall,
    those with a gold value), then over fields. A hit is a predicted tuple that equals a gold one. An
    empty value is never correct, and a photo with no answer scores 0.
    """
    precision: dict[str, list[float]] = {name: [] for name in FIELDS}
    recall: dict[str, list[float]] = {name: [] for name in FIELDS}
    hits = []
    for answers, truth in photos:
        predicted, gold = triples(answers[:5]), triples(truth)
        hits.append(any(EMPTY not in triple for triple in predicted & gold))
        for place, name in enumerate(FIELDS):
            said, true = {triple[place] for triple in predicted}, {triple[place] for triple in gold} - {EMPTY}
            precision[name].append(len(said & true) / len(said) if said else 0)
            if true:
                recall[name].append(len(said & true) / len(true))
    fields = {name: {"precision": _percent(precision[name]), "recall": _percent(recall[name])} for name in FIELDS}
    means = {score: fmean(scores[score] for scores in fields.values()) for score in ("precision", "recall")}
    return {"photos": len(hits), **means, "hit@5": _percent(hits), "fields": fields}


def score_extraction(captions: Iterable[tuple[Tuples, Tuples]]) -> dict[str, Any]:
    """Micro scores over each caption's predicted and gold ⟨predicate, actor, locative⟩. Empty is a value."""
    count = right = said = true = 0
    for answers, truth in captions:
        predicted, gold = triples(answers), triples(truth)
        count, right, said, true = (
            count + 1,
            right + len(predicted & gold),
            said + len(predicted),
            true + len(gold),
        )
    return {"captions": count, **micro_scores(right, said, true)}


def score_held_out(
    held_out: Iterable[tuple[Mapping[str, Any], Iterable[Sequence[str | None]]]],
) -> dict[str, Any]:
    """`score_photos` for an `Annotator`'s `held_out`."""
    return score_photos(
        (
            [scored["labels"] for scored in answer["tuples"]],
            [dict(zip(FIELDS, labels, strict=True)) for labels in example],
        )
        for answer, example in held_out
    )
