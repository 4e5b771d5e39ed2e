"""SPred: a separate predictor for each field."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from tuplet.core.arrays import Blocks, Floats, Mask
from tuplet.core.bilinear import Side
from tuplet.core.chain import Chain
from tuplet.core.likelihood import UNKNOWN
from tuplet.core.penalties import Ridge
from tuplet.core.solvers import Accelerated
from tuplet.estimators.chain_crf import TopK
from tuplet.estimators.checks import FLOAT_TYPES, MatrixLike, check_k, check_positive, dense_or_csr
from tuplet.estimators.fitting import warn_unless_optimal
from tuplet.estimators.labels import Labels
from tuplet.estimators.targets import TuplesLike, read_targets


class SPred(BaseEstimator):
    """One-against-all linear SVMs with `LinearSVC`'s objective. A tuple scores the sum of its labels' scores.

    A row is a positive example of every label in its tuples. X and y are as for `ChainCRF`, and so is the result,
    whose probabilities are a softmax of the scores and are not calibrated.

    Parameters
    ----------
    C : the weight of the squared hinge against the ridge, as in `LinearSVC`.
    tol, max_iter : as in `ChainCRF`.

    Attributes
    ----------
    classes_, coef_, intercept_ : for each field, its labels, (features, labels) weights, and biases.
    """

    def __init__(self, C: float = 1.0, *, tol: float = 0.02, max_iter: int = 1000) -> None:
        self.C = C
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: MatrixLike, y: TuplesLike) -> Self:
        """Fit an SVM for each label of each field."""
        check_positive("C", self.C)
        features = dense_or_csr(validate_data(self, X, accept_sparse="csr", dtype=FLOAT_TYPES))
        targets = read_targets(y)
        check_consistent_length(features, range(targets.n_rows))
        fields = range(len(targets.columns))
        self.classes_ = [targets.classes(field) for field in fields]
        tuples = targets.encode(self.classes_, order=fields)

        inputs = Side(features, np.ones(targets.n_rows))
        self.coef_: list[Floats] = []
        self.intercept_: list[Floats] = []
        for classes, labels in zip(self.classes_, tuples.labels.T, strict=True):
            known = labels != UNKNOWN
            is_positive = np.zeros((targets.n_rows, len(classes)), bool)
            is_positive[tuples.rows[known], labels[known]] = True
            loss = _SquaredHinge(inputs, is_positive, self.C)
            solution = Accelerated(self.tol, self.max_iter)(loss, [Ridge(1), Ridge(0)], loss.start())
            warn_unless_optimal(solution, self.tol)

            rotated_weights, centred_bias = solution.blocks
            weights = inputs.unrotate(rotated_weights)
            self.coef_.append(weights)
            self.intercept_.append(centred_bias - inputs.mean @ weights)
        return self

    def decision_function(self, X: MatrixLike) -> list[Floats]:
        """For each field, the (n, classes) scores."""
        check_is_fitted(self)
        features = validate_data(self, X, accept_sparse="csr", reset=False)
        return [features @ weights + bias for weights, bias in zip(self.coef_, self.intercept_, strict=True)]

    def predict_top_k(self, X: MatrixLike, k: int = 5) -> TopK:
        """Each row's k tuples with the highest scores, or all of them if there are fewer."""
        return summed_top_k(self.decision_function(X), self.classes_, k)


def summed_top_k(scores: Sequence[Floats], classes: Sequence[Labels], k: int) -> TopK:
    """The k tuples with the highest sums of independent scores: a chain with no links."""
    check_k(k)
    no_links = [np.zeros((len(left), len(right))) for left, right in pairwise(classes)]
    chain = Chain(scores, no_links)
    paths, totals = chain.top_k(k)
    columns = [np.array(labels, object)[paths[:, :, t]] for t, labels in enumerate(classes)]
    return TopK(np.stack(columns, axis=2), np.exp(totals - chain.log_partition()[:, None]))


class _SquaredHinge:
    """C Σ max(0, 1 − sign × score)² as a function of [W, b], for all labels at once: a step is two matrix products."""

    def __init__(self, inputs: Side, is_positive: Mask, C: float) -> None:
        dtype = inputs.mean.dtype
        self._inputs = inputs
        self._C = C
        self._signs = np.where(is_positive, 1, -1).astype(dtype)
        self._positive_shares = is_positive.mean(axis=0, dtype=dtype)
        self.total_weight = C * float(is_positive.sum())
        # Only rows inside the margin bend the loss, and they are a few times as many as the rarer class.
        rows_in_margin = np.minimum(5 * is_positive.sum(axis=0) + 20, len(is_positive))
        bias_curvature = (2 * C * rows_in_margin).astype(dtype)
        self.curvature = [np.outer(inputs.energy, bias_curvature), bias_curvature]

    def start(self) -> Blocks:
        """No weights, and the best bias without them: each label's mean sign."""
        return [np.zeros_like(self.curvature[0]), 2 * self._positive_shares - 1]

    def __call__(self, blocks: Blocks) -> tuple[float, Blocks]:
        weights, bias = blocks
        violations = np.maximum(1 - self._signs * (self._inputs.times(weights) + bias), 0)
        value = self._C * float(np.square(violations).sum(dtype=float))
        slopes = -2 * self._C * self._signs * violations
        return value, [self._inputs.transposed_times(slopes), slopes.sum(axis=0)]
