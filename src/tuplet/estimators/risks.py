"""The ambiguous-supervision paper's three risks. Each is a row's share of misordered pairs, averaged over the
rows that have such pairs. A tie counts as half. `scores`, `gold` and `candidates` are (n, labels) arrays."""

from typing import Any

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, Mask
from tuplet.core.compiling import compiled
from tuplet.errors import InputError


def full_ranking_risk(scores: Any, gold: Any) -> float:
    """How often a gold label fails to beat a label that is not gold."""
    return _risk(scores, _mask(gold), ~_mask(gold))


def candidate_set_risk(scores: Any, gold: Any, candidates: Any) -> float:
    """The same among a row's candidates."""
    return _risk(scores, _mask(gold) & _mask(candidates), ~_mask(gold) & _mask(candidates))


def ambiguous_risk(scores: Any, candidates: Any, negatives: Any = None) -> float:
    """How often a candidate fails to beat a negative, which may be a candidate too. It needs no gold.

    By default every label is a negative, which gives the mean over all random samples.
    """
    return _risk(scores, _mask(candidates), np.ones(np.shape(scores), bool) if negatives is None else _mask(negatives))


def _mask(labels: Any) -> Mask:
    return np.asarray(labels.toarray() if sparse.issparse(labels) else labels, dtype=bool)


def _risk(scores: Any, above: Mask, below: Mask) -> float:
    scores = np.asarray(scores, dtype=float)
    if not (scores.ndim == 2 and scores.shape == above.shape == below.shape):
        raise InputError(
            f"The scores have shape {scores.shape}, and the labels {above.shape}. Both must be (n, labels)."
        )
    starts = np.append(0, np.cumsum(above.sum(axis=1) + below.sum(axis=1)))
    shares = misordered(starts, starts[:-1] + above.sum(axis=1), np.hstack([scores, scores])[np.hstack([above, below])])
    if np.isnan(shares).all():
        raise InputError("No row has a pair of labels to order.")
    return float(np.nanmean(shares))


@compiled()
def misordered(starts: Ints, splits: Ints, scores: Floats) -> Floats:
    """For each row, how often a score before its split fails to beat one after. NaN if either side is empty."""
    shares = np.full(len(splits), np.nan)
    for row in range(len(splits)):
        above, below = scores[starts[row] : splits[row]], np.sort(scores[splits[row] : starts[row + 1]])
        if len(above) and len(below):
            beaten = np.searchsorted(below, above, side="left") + np.searchsorted(below, above, side="right")
            shares[row] = 1 - beaten.mean() / 2 / len(below)
    return shares
