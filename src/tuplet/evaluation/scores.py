"""Precision, recall and hit@5 for photos, and F1 for extraction, all in percent."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from tuplet.evaluation.records import micro_scores
from tuplet.evaluation.tuples import scored_fields, triples
from tuplet.photos.fields import EMPTY, FIELDS

Tuples = Sequence[Mapping[str, Any]]


def _percent(shares: Sequence[float]) -> float:
    return 100 * fmean(shares) if shares else 0.0


def photo_scores(answers: Tuples, truth: Tuples, fields: Sequence[str] = FIELDS) -> dict[str, Any]:
    """One photo's precision and recall in each field, and whether it has a hit. Recall is None with no gold value.

    Precision is the share of a field's distinct values in the first five answers that are in the gold, and recall the
    share of its gold values that are among them. A hit is an answer that equals a gold tuple. An empty value is
    never correct, and a photo with no answer scores 0.
    """
    predicted, gold = triples(answers[:5], fields), triples(truth, fields)
    scores: dict[str, Any] = {"precision": [], "recall": [], "hit": any(EMPTY not in t for t in predicted & gold)}
    for place in range(len(fields)):
        said, true = {triple[place] for triple in predicted}, {triple[place] for triple in gold} - {EMPTY}
        scores["precision"].append(len(said & true) / len(said) if said else 0)
        scores["recall"].append(len(said & true) / len(true) if true else None)
    return scores


def score_photos(photos: Iterable[tuple[Tuples, Tuples]], fields: Sequence[str] = FIELDS) -> dict[str, Any]:
    """From each photo's predicted tuples, best first, and its gold ones: means over photos, then over fields."""
    each = [photo_scores(answers, truth, fields) for answers, truth in photos]
    by_field = {
        name: {
            score: _percent([one[score][place] for one in each if one[score][place] is not None])
            for score in ("precision", "recall")
        }
        for place, name in enumerate(fields)
    }
    means = {score: fmean(scores[score] for scores in by_field.values()) for score in ("precision", "recall")}
    return {"photos": len(each), **means, "hit@5": _percent([one["hit"] for one in each]), "fields": by_field}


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


def score_held_out(held_out: Sequence[tuple[Mapping[str, Any], Iterable[Sequence[str | None]]]]) -> dict[str, Any]:
    """`score_photos` for an `Annotator`'s `held_out`."""
    fields = list(held_out[0][0]["fields"])
    pairs = (
        ([scored["labels"] for scored in answer["tuples"]], [dict(zip(fields, t, strict=True)) for t in example])
        for answer, example in held_out
    )
    return score_photos(pairs, scored_fields(fields))
