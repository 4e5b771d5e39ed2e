"""CandidateRanker: learn to rank labels when each row comes with only a set of candidates."""

from collections.abc import Callable, Iterator
from copy import copy
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data

from tuplet.core.arrays import Blocks, Floats, Ints, Mask, Matrix
from tuplet.core.bilinear import Side
from tuplet.core.penalties import WEAK_RIDGE, Ridge
from tuplet.core.ranking import CandidateLikelihood, Hinge, PairFeatures, PairLoss, Pairs, RankingLoss, pair_scores
from tuplet.core.solvers import Accelerated, Solution
from tuplet.errors import InputError
from tuplet.estimators.fitting import (
    FLOATS,
    PENALTIES,
    SEARCH_SLACK,
    as_floats,
    carried,
    check_choices,
    check_k,
    check_numbers,
    counter,
    warn_unless_optimal,
)
from tuplet.estimators.risks import misordered
from tuplet.estimators.saving import Estimator
from tuplet.estimators.selection import Strengths, held_out_rows, search
from tuplet.estimators.targets import label_array, sorted_labels
from tuplet.progress import SILENT, Progress

_EXACT_LABELS = 256  # up to here the likelihood sums over every label
_SAMPLED = 128  # negatives per row, by default, past that
_PAIRS_AT_ONCE = 2_000_000


class CandidateRanker(Estimator):
    """Scores a label for a row as xᵀ W ψ(label) + uᵀ f(row, label), and learns from candidate sets alone.

    Candidate sets are a boolean or sparse (n, labels) mask, or a collection of labels for each row.
    `pair_features`, where a method takes it, is f: a function from an array of row numbers in that
    call's X, and an array of positions in `classes_`, to a matrix with a row for each such pair.

    Parameters
    ----------
    loss : "likelihood", or "hinge" for the paper's ARank.
    penalty, c : "ridge" or "nuclear", and its strength: the paper's 1 / C. "auto" picks the strength
        that does best on held-out rows, with no gold: by their likelihood, or their ambiguous risk.
    negatives : the paper's s, negatives drawn per candidate. By default 128 a row, and the
        likelihood sums over all labels where there are at most 256.
    background : how negatives are drawn, or weighted: by each label's frequency as a candidate, to
        this power. 1 suits labels that can be common candidates without being commonly right, and 0
        suits wrong candidates that come uniformly at random.
    classes : the labels. By default a mask's columns, or the labels seen, sorted.
    label_vectors : ψ, a dense or sparse matrix with a row for each class. By default, indicators.
    tol, max_iter, warm_start, random_state : as in `ChainCRF`. The seed also draws the negatives.

    Attributes
    ----------
    classes_, background_ : the labels, and each one's share of the negatives.
    coef_, pair_coef_, intercept_ : W, u, and the likelihood's bias on ψ.
    c_, held_out_scores_ : the strength used, and the held-out loss or risk of each that was tried.
    history_, n_iter_, optimality_ : the final fit's objective by iteration, and where it stopped.
    """

    KIND = "candidate_ranker"

    def __init__(
        self,
        loss: str = "likelihood",
        *,
        penalty: str = "ridge",
        c: float | str = "auto",
        negatives: float | None = None,
        background: float = 0.5,
        classes: Any = None,
        label_vectors: Any = None,
        tol: float = 0.005,
        max_iter: int = 1000,
        warm_start: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.c = c
        self.negatives = negatives
        self.background = background
        self.classes = classes
        self.label_vectors = label_vectors
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        pair_features: PairFeatures | None = None,
        groups: Any = None,
        progress: Progress = SILENT,
    ) -> Self:
        """Fit to features X and candidate sets y. A row with no candidates teaches nothing."""
        check_choices(self, loss=["likelihood", "hinge"], penalty=list(PENALTIES))
        check_numbers(self, c="auto", negatives=None, background=0, tol=0, max_iter=1)
        earlier = copy(self) if self.warm_start and hasattr(self, "coef_") else None
        X = validate_data(self, as_floats(X), **FLOATS)
        X = sparse.csr_array(X) if sparse.issparse(X) else X
        if y is None:
            raise InputError("CandidateRanker requires y to be passed, but the target y is None.")
        if (mask := _as_mask(y)) is None:
            y = [set(row) for row in _sets(y, None if self.classes is None else len(self.classes))]
            seen: Any = sorted_labels(set().union(*y))
        else:
            seen = range(mask.shape[1])
        self.classes_ = label_array(seen if self.classes is None else self.classes)
        candidates = self._candidates(y, X)
        check_consistent_length(X, groups)
        if not candidates.nnz:
            raise InputError("No row has a candidate.")
        counts = np.bincount(candidates.indices, minlength=len(self.classes_)) + 1e-3
        self.background_ = counts**self.background / (counts**self.background).sum()
        offered, vectors = np.diff(candidates.indptr) > 0, self._vectors()
        inputs = Side(X, offered.astype(float), centred=self.loss == "likelihood")

        def loss_of(rows: Mask) -> tuple[RankingLoss, Pairs, PairLoss]:
            part = candidates[rows]
            pairs, inner = (
                self._likelihood(part) if self.loss != "hinge" else (drawn := self._pairs(part), Hinge(drawn))
            )
            features = _features(pair_features, np.flatnonzero(rows)[pairs.rows], pairs.labels)
            loss = RankingLoss(inputs.of_rows(rows), vectors, pairs, features, inner, bias=self.loss != "hinge")
            return loss, pairs, inner

        held_out = held_out_rows(range(len(offered)) if groups is None else groups, self.random_state)
        self.held_out_scores_: dict[float, float] = {}
        self.c_: Any = earlier.c_ if earlier is not None and self.c == "auto" else self.c
        if self.c_ == "auto" and (offered & held_out).any() and (offered & ~held_out).any():
            self.c_ = self._choose(loss_of(offered & ~held_out)[0], *loss_of(offered & held_out), progress)
        loss = loss_of(offered)[0]
        self.c_ = self._typical(loss) if self.c_ == "auto" else float(self.c_)
        # From zero, not from the search's best: the likelihood is not convex, and c="auto" should equal c=c_.
        start = loss.start() if earlier is None else self._continued(earlier, inputs, loss.start())
        solution = self._solve(loss, self.c_, start, self.tol, counter(progress, "Fitting"))
        warn_unless_optimal(solution, self.tol)
        self.history_, self.n_iter_, self.optimality_ = solution.history, len(solution.history), solution.optimality
        w, u, b = solution.blocks
        self.coef_, self.pair_coef_ = inputs.unrotate(w), u[:, 0]
        self.intercept_ = b - inputs.mean @ self.coef_ if len(b) else np.zeros_like(self.coef_[0])
        return self

    def decision_function(self, X: Any, candidates: Any = None, *, pair_features: PairFeatures | None = None) -> Any:
        """Scores of all labels, as an (n, labels) array, or of the candidates alone, as a sparse one.

        Under the likelihood, a label's score among all labels includes the log of its `background_`.
        """
        X = self._check(X)
        if candidates is None:
            return np.vstack(list(self._all_scores(X, pair_features)))
        found = self._candidates(candidates, X)
        scores = self._scores(X, 0, found.indptr, found.indices, pair_features)
        return sparse.csr_array((scores, found.indices, found.indptr), shape=found.shape)

    def predict(self, X: Any, candidates: Any = None, *, pair_features: PairFeatures | None = None) -> NDArray[Any]:
        """Each row's best label, of all or of its candidates. A row with no candidates gets None."""
        return self.predict_top_k(X, 1, candidates, pair_features=pair_features)[:, 0]

    def predict_top_k(
        self, X: Any, k: int = 5, candidates: Any = None, *, pair_features: PairFeatures | None = None
    ) -> NDArray[Any]:
        """(n, k) labels, best first, with k cut to the number of labels. None fills a short candidate set."""
        check_k(k)
        if candidates is None:
            parts = self._all_scores(self._check(X), pair_features)
            return self.classes_[np.vstack([np.argsort(-part, axis=1, kind="stable")[:, :k] for part in parts])]
        scores = self.decision_function(X, candidates, pair_features=pair_features)
        sizes = np.diff(scores.indptr)
        ranked = scores.indices[np.lexsort((-scores.data, np.repeat(np.arange(len(sizes)), sizes)))]
        ranks = np.arange(min(k, len(self.classes_)))
        best = np.where(
            ranks < sizes[:, None], np.append(ranked, -1).take(scores.indptr[:-1, None] + ranks, mode="clip"), -1
        )
        return (np.array([*self.classes_.tolist(), None], dtype=object) if (best < 0).any() else self.classes_)[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, pair_features: PairFeatures | None = None) -> float:
        """1 − the ambiguous risk: how often a candidate beats a label drawn from `background_`. It needs no gold."""
        X = self._check(X)
        pairs = self._pairs(self._candidates(y, X))
        scores = self._scores(X, 0, pairs.starts, pairs.labels, pair_features)
        risks = misordered(pairs.starts, pairs.splits, scores)
        check_consistent_length(risks, sample_weight)
        weights = np.ones(len(risks)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
        offered = ~np.isnan(risks)
        return 1 - float(np.average(risks[offered], weights=weights[offered])) if offered.any() else np.nan

    def _continued(self, earlier: "CandidateRanker", inputs: Side, zeros: Blocks) -> Blocks:
        """An earlier fit's parameters, on the present labels."""
        w, b = earlier.coef_, earlier.intercept_
        if self.label_vectors is None:
            w, b = carried(w, earlier.classes_, self.classes_, 1), carried(b, earlier.classes_, self.classes_, 0)
        if (*w.shape, len(earlier.pair_coef_)) != (len(inputs.mean), zeros[0].shape[1], len(zeros[1])):
            raise InputError("warm_start needs features and label vectors as wide as those of the last fit.")
        blocks = inputs.rotate(w), earlier.pair_coef_[:, None], (b + inputs.mean @ w)[: len(zeros[2])]
        return [block.astype(zeros[0].dtype) for block in blocks]

    def _typical(self, loss: RankingLoss) -> float:
        return PENALTIES[self.penalty][0].typical_strength(loss.curvature[0], loss.total_weight) or 1.0

    def _choose(
        self, training: RankingLoss, testing: RankingLoss, pairs: Pairs, inner: PairLoss, progress: Progress
    ) -> float:
        on_step = counter(progress, "Choosing the penalty")

        def fit(strengths: Strengths, start: Blocks) -> tuple[float, Blocks]:
            blocks = self._solve(training, strengths[0], start, SEARCH_SLACK * self.tol, on_step).blocks
            scores = testing.scores(blocks)
            risk = (
                misordered(pairs.starts, pairs.splits, scores).mean()
                if self.loss == "hinge"
                else inner(scores)[0] / testing.total_weight
            )
            self.held_out_scores_[strengths[0]] = float(risk)
            return float(risk), blocks

        return search(fit, (self._typical(training),), [0], training.start(), PENALTIES[self.penalty][1])[0][0]

    def _solve(self, loss: RankingLoss, c: float, start: Blocks, tol: float, on_step: Callable[[], None]) -> Solution:
        penalties = [PENALTIES[self.penalty][0](c), Ridge(c), Ridge(WEAK_RIDGE)]
        return Accelerated(tol, self.max_iter)(loss, penalties, start, on_step)

    def _pairs(self, candidates: sparse.csr_array) -> Pairs:
        """Each row's candidates, and negatives drawn with no regard to them."""
        sizes = np.diff(candidates.indptr)
        counts = (
            np.full(len(sizes), _SAMPLED) if self.negatives is None else np.ceil(self.negatives * sizes).astype(int)
        )
        negatives = check_random_state(self.random_state).choice(len(self.classes_), counts.sum(), p=self.background_)
        return Pairs.of(candidates, np.append(0, counts.cumsum()), negatives)

    def _likelihood(self, candidates: sparse.csr_array) -> tuple[Pairs, PairLoss]:
        """The sum over all labels is exact in the candidates, which bounds the loss, and may be sampled in the rest."""
        if self.negatives is None and len(self.classes_) <= _EXACT_LABELS:
            shares = sparse.csr_array(np.tile(self.background_, (candidates.shape[0], 1)))
        else:
            drawn = self._pairs(candidates)
            rows, labels = drawn.rows[~drawn.is_candidate], drawn.labels[~drawn.is_candidate]
            shares = sparse.csr_array((1 / np.bincount(rows)[rows], (rows, labels)), shape=candidates.shape)
            shares = (shares - shares.multiply(candidates) + candidates.multiply(self.background_)).tocsr()
        pairs = Pairs.of(candidates, shares.indptr, shares.indices)
        log_shares = np.zeros(len(pairs.labels))
        log_shares[~pairs.is_candidate] = np.log(shares.data)
        return pairs, CandidateLikelihood(pairs, log_shares)

    def _check(self, X: Any) -> Matrix:
        check_is_fitted(self, "coef_")
        return validate_data(self, as_floats(X), reset=False, **FLOATS)

    def _vectors(self) -> sparse.csr_array:
        if self.label_vectors is None:
            return sparse.eye_array(len(self.classes_), format="csr")
        vectors = sparse.csr_array(
            check_array(self.label_vectors, accept_sparse="csr", dtype=float, input_name="label_vectors")
        )
        if vectors.shape[0] != len(self.classes_):
            raise InputError(f"There are {len(self.classes_)} classes and {vectors.shape[0]} label vectors.")
        return vectors

    def _candidates(self, sets: Any, X: Matrix) -> sparse.csr_array:
        """A mask over `classes_`. Labels that are not among them are left out."""
        if (mask := _as_mask(sets)) is None:
            numbers = {label: number for number, label in enumerate(self.classes_.tolist())}
            rows = [sorted({numbers[label] for label in row if label in numbers}) for row in _sets(sets, len(numbers))]
            columns, starts = [number for row in rows for number in row], np.cumsum([0, *map(len, rows)])
            mask = sparse.csr_array(
                (np.ones(len(columns), bool), np.array(columns, int), starts), shape=(len(rows), len(numbers))
            )
        if mask.shape != (shape := (X.shape[0], len(self.classes_))):
            raise InputError(f"The candidate sets have shape {mask.shape}, and need {shape}: a row for each of X.")
        return mask

    def _scores(
        self, X: Matrix, first_row: int, starts: Ints, labels: Ints, pair_features: PairFeatures | None
    ) -> Floats:
        features = _features(pair_features, first_row + np.repeat(np.arange(len(starts) - 1), np.diff(starts)), labels)
        if features.shape[1] != len(self.pair_coef_):
            raise InputError(
                f"The model was fitted with {len(self.pair_coef_)} pair features, and got {features.shape[1]}."
            )
        return (
            pair_scores(starts, labels, X @ self.coef_ + self.intercept_, self._vectors()) + features @ self.pair_coef_
        )

    def _all_scores(self, X: Matrix, pair_features: PairFeatures | None) -> Iterator[Floats]:
        n_labels = len(self.classes_)
        for first in range(0, X.shape[0], size := max(1, _PAIRS_AT_ONCE // n_labels)):
            rows = (part := X[first : first + size]).shape[0]
            scores = self._scores(
                part, first, np.arange(rows + 1) * n_labels, np.tile(np.arange(n_labels), rows), pair_features
            )
            yield scores.reshape(rows, n_labels) + (np.log(self.background_) if self.loss == "likelihood" else 0)


def _rows(sets: Any) -> list[Any]:
    return np.asarray(sets).tolist() if hasattr(sets, "__array__") else list(sets)


def _is_table_of(rows: list[Any], accepts: Callable[[Any], bool]) -> bool:
    """Whether the rows are sequences of one length, of such items."""
    if not (rows and all(isinstance(row, list | tuple | np.ndarray) and len(row) == len(rows[0]) for row in rows)):
        return False
    return len(rows[0]) > 0 and all(accepts(item) for row in rows for item in row)


def _as_mask(sets: Any) -> sparse.csr_array | None:
    """The candidate sets, if they are a mask."""
    if sparse.issparse(sets):
        return sparse.csr_array(sets) != 0
    if hasattr(sets, "__array__") and np.asarray(sets).dtype != object:
        array = np.asarray(sets)
        return sparse.csr_array(array) if array.ndim == 2 and array.dtype == bool else None
    rows = _rows(sets)
    is_mask = _is_table_of(rows, lambda item: isinstance(item, bool | np.bool_))
    return sparse.csr_array(np.array(rows, dtype=bool)) if is_mask else None


def _sets(sets: Any, n_classes: int | None = None) -> list[Any]:
    """A lone label is a set of one. A table of 0 and 1 that could be meant as a mask is refused."""
    rows = _rows(sets)
    if _is_table_of(rows, lambda item: isinstance(item, Real) and item in (0, 1)) and len(rows[0]) > 1:
        repeats_a_label = any(len(set(row)) < len(row) for row in rows)
        is_one_hot = n_classes in (None, 2) and len({tuple(row) for row in rows}) > 1
        if repeats_a_label or is_one_hot:
            raise InputError(
                "The candidate sets are a table of 0 and 1. If it is a mask, pass it with .astype(bool). "
                "If 0 and 1 are labels, make each row a set."
            )
    return [row if hasattr(row, "__iter__") and not isinstance(row, str) else [row] for row in rows]


def _features(pair_features: PairFeatures | None, rows: Ints, labels: Ints) -> Matrix:
    if pair_features is None:
        return np.empty((len(rows), 0))
    found = check_array(pair_features(rows, labels), **FLOATS, ensure_min_samples=0, input_name="pair_features")
    check_consistent_length(found, rows)
    return sparse.csr_array(found) if sparse.issparse(found) else found
