"""The three ranking risks of the paper on ambiguous supervision.

Each is the share of a row's pairs of labels that the scores put in the wrong order, averaged over the rows that have
such pairs. A tie counts as half. `scores` is an (n, labels) array. `gold`, `candidates` and `negatives` are masks of
that shape, dense or sparse.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, Mask, starts
from tuplet.core.compiling import compiled
from tuplet.errors import InputError
from tuplet.estimators.checks import MatrixLike


def full_ranking_risk(scores: ArrayLike, gold: MatrixLike) -> float:
    """How often a gold label fails to beat a label that is not gold."""
    is_gold = _dense_mask(gold)
    return _risk(scores, is_gold, ~is_gold)


def candidate_set_risk(scores: ArrayLike, gold: MatrixLike, candidates: MatrixLike) -> float:
    """How often a gold candidate fails to beat a candidate that is not gold."""
    is_gold, is_candidate = _dense_mask(gold), _dense_mask(candidates)
    return _risk(scores, is_candidate & is_gold, is_candidate & ~is_gold)


def ambiguous_risk(scores: ArrayLike, candidates: MatrixLike, negatives: MatrixLike | None = None) -> float:
    """How often a candidate fails to beat a negative, which may be a candidate too. It needs no gold.

    By default every label is a negative, which gives the mean over all random samples.
    """
    if negatives is None:
        negatives = np.ones(np.shape(scores), bool)
    return _risk(scores, _dense_mask(candidates), _dense_mask(negatives))


def _dense_mask(mask: MatrixLike) -> Mask:
    if sparse.issparse(mask):
        mask = sparse.csr_array(mask).toarray()
    return np.asarray(mask, dtype=bool)


def _risk(scores: ArrayLike, winners: Mask, losers: Mask) -> float:
    """How often one of a row's `winners` fails to beat one of its `losers`."""
    scores = np.asarray(scores, dtype=float)
    if not (scores.ndim == 2 and scores.shape == winners.shape == losers.shape):
        raise InputError(
            f"The scores have shape {scores.shape}, and the labels {winners.shape}. Both must be (n, labels)."
        )
    n_winners = winners.sum(axis=1)
    row_starts = starts(n_winners + losers.sum(axis=1))
    winners_then_losers = np.hstack([scores, scores])[np.hstack([winners, losers])]
    shares = misordered(row_starts, row_starts[:-1] + n_winners, winners_then_losers)
    if np.isnan(shares).all():
        raise InputError("No row has a pair of labels to order.")
    return float(np.nanmean(shares))


@compiled()
def misordered(row_starts: Ints, splits: Ints, scores: Floats) -> Floats:
    """For each row, how often a score before its split fails to beat one after it. NaN if either side is empty.

    The scores are laid out as in `tuplet.core.ranking.Pairs`.
    """
    shares = np.full(len(splits), np.nan)
    for row in range(len(splits)):
        winners = scores[row_starts[row] : splits[row]]
        losers = np.sort(scores[splits[row] : row_starts[row + 1]])
        if len(winners) and len(losers):
            beaten = np.searchsorted(losers, winners, side="left")
            beaten_or_tied = np.searchsorted(losers, winners, side="right")
            shares[row] = 1 - (beaten + beaten_or_tied).mean() / 2 / len(losers)
    return shares
