"""SPred: a separate predictor for each field."""

from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from tuplet.core.arrays import Blocks, Floats, Mask
from tuplet.core.bilinear import Side
from tuplet.core.chain import Chain
from tuplet.core.likelihood import UNKNOWN
from tuplet.core.penalties import Ridge
from tuplet.core.solvers import Accelerated
from tuplet.estimators.chain_crf import TopK
from tuplet.estimators.fitting import FLOATS, check_k, warn_unless_optimal
from tuplet.estimators.targets import label_array, read_targets, sorted_labels


class SPred(BaseEstimator):
    """One-against-all linear SVMs with `LinearSVC`'s objective. A tuple scores the sum of its labels' scores.

    A row is a positive example of every label in its tuples. X and y are as for `ChainCRF`, and so is the result,
    whose probabilities are a softmax of the scores and are not calibrated.
    """

    def __init__(self, C: float = 1.0, *, tol: float = 0.02, max_iter: int = 1000) -> None:
        self.C = C
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any) -> Self:
        X, targets = validate_data(self, X, **FLOATS), read_targets(y)
        inputs = Side(sparse.csr_array(X) if sparse.issparse(X) else X, np.ones(X.shape[0]))
        check_consistent_length(X, range(targets.n_rows))
        fields = range(len(targets.columns))
        self.classes_ = [label_array(sorted_labels(targets.classes(field))) for field in fields]
        tuples = targets.encode(self.classes_, fields)
        self.coef_, self.intercept_ = [], []
        for classes, labels in zip(self.classes_, tuples.labels.T, strict=True):
            positive = np.zeros((targets.n_rows, len(classes)), bool)
            positive[tuples.rows[labels != UNKNOWN], labels[labels != UNKNOWN]] = True
            loss = _SquaredHinge(inputs, positive, self.C)
            start = [np.zeros_like(loss.curvature[0]), 2 * positive.mean(axis=0, dtype=X.dtype) - 1]
            solution = Accelerated(self.tol, self.max_iter)(loss, [Ridge(1), Ridge(0)], start)
            warn_unless_optimal(solution, self.tol)
            self.coef_.append(inputs.unrotate(solution.blocks[0]))
            self.intercept_.append(solution.blocks[1] - inputs.mean @ self.coef_[-1])
        return self

    def decision_function(self, X: Any) -> list[Floats]:
        """For each field, the (n, classes) scores."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        return [X @ weights + bias for weights, bias in zip(self.coef_, self.intercept_, strict=True)]

    def predict_top_k(self, X: Any, k: int = 5) -> TopK:
        return summed_top_k(self.decision_function(X), self.classes_, k)


def summed_top_k(scores: list[Floats], classes: list[Any], k: int) -> TopK:
    """The k tuples with the highest sums of independent scores: a chain with no links."""
    check_k(k)
    chain = Chain(scores, [np.zeros((len(left), len(right))) for left, right in pairwise(classes)])
    paths, totals = chain.top_k(k)
    labels = np.stack([np.array(names, object)[paths[:, :, t]] for t, names in enumerate(classes)], axis=2)
    return TopK(labels, np.exp(totals - chain.log_partition()[:, None]))


class _SquaredHinge:
    """C Σ max(0, 1 − sign × score)² for all labels at once, so that a step is two matrix products."""

    def __init__(self, inputs: Side, positive: Mask, C: float) -> None:
        self._inputs, self._signs, self._C = inputs, np.where(positive, 1, -1).astype(inputs.mean.dtype), C
        self.total_weight = C * float(positive.sum())
        # Only rows inside the margin bend the loss, and they are a few times as many as the rarer class.
        bending = (2 * C * np.minimum(5 * positive.sum(axis=0) + 20, len(positive))).astype(inputs.mean.dtype)
        self.curvature = [np.outer(inputs.energy, bending), bending]

    def __call__(self, blocks: Blocks) -> tuple[float, Blocks]:
        excess = np.maximum(1 - self._signs * (self._inputs.times(blocks[0]) + blocks[1]), 0)
        slopes = -2 * self._C * self._signs * excess
        return self._C * float(np.square(excess).sum(dtype=float)), [
            self._inputs.transposed_times(slopes),
            slopes.sum(axis=0),
        ]
