"""CandidateRanker: learn to rank labels when each row comes with only a set of candidates."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import softmax
from sklearn.utils import ClassifierTags, Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted

from tuplet.core.arrays import Blocks, Floats, Ints, Mask, Matrix, run_numbers, starts
from tuplet.core.bilinear import Side
from tuplet.core.penalties import WEAK_RIDGE, Ridge
from tuplet.core.ranking import CandidateLikelihood, Hinge, PairFeatures, PairLoss, Pairs, RankingLoss, pair_scores
from tuplet.core.solvers import Accelerated, Solution
from tuplet.errors import InputError
from tuplet.estimators.candidate_sets import CandidateSets, candidate_mask, read_candidate_sets
from tuplet.estimators.checks import (
    FLOAT_TYPES,
    MatrixLike,
    Seed,
    check_choice,
    check_features,
    check_k,
    check_positive,
    dense_or_csr,
)
from tuplet.estimators.fitting import PENALTIES, SEARCH_SLACK, StepCounter, warn_unless_optimal
from tuplet.estimators.labels import Label, Labels, reindex
from tuplet.estimators.risks import misordered
from tuplet.estimators.saving import Estimator
from tuplet.estimators.selection import Strength, Strengths, Trial, held_out_rows, search
from tuplet.progress import Progress, as_progress

_MAX_EXACT_LABELS = 256  # up to here the likelihood sums over every label
_DEFAULT_NEGATIVES = 128  # for each row, where they are sampled
_PSEUDOCOUNT = 1e-3  # keeps a label that is never a candidate in the background
_PAIRS_AT_ONCE = 2_000_000
_NO_LABEL = -1


def _has_probabilities(ranker: "CandidateRanker") -> bool:
    if ranker.loss == "hinge":
        raise AttributeError(
            'The hinge learns an order, not probabilities. Use decision_function, or fit with loss="likelihood".'
        )
    return True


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
    SAVED = (
        *("loss", "penalty", "c", "negatives", "background", "classes", "label_vectors"),
        *("tol", "max_iter", "warm_start", "random_state"),
        *("feature_names_in_", "n_features_in_", "classes_", "background_"),
        *("held_out_scores_", "c_", "history_", "n_iter_", "optimality_"),
        *("coef_", "pair_coef_", "intercept_"),
    )

    c_: float
    held_out_scores_: dict[float, float]

    def __init__(
        self,
        loss: str = "likelihood",
        *,
        penalty: str = "ridge",
        c: Strength = "auto",
        negatives: float | None = None,
        background: float = 0.5,
        classes: Iterable[Label] | None = None,
        label_vectors: MatrixLike | None = None,
        tol: float = 0.005,
        max_iter: int = 1000,
        warm_start: bool = False,
        random_state: Seed = 0,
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
        X: MatrixLike,
        y: CandidateSets,
        *,
        pair_features: PairFeatures | None = None,
        groups: Iterable[Hashable] | None = None,
        progress: Progress | bool = False,
    ) -> Self:
        """Fit the model to features and their candidate sets.

        Parameters
        ----------
        X : an (n, d) matrix, dense or sparse.
        y : each row's candidates. A row with none teaches nothing.
        pair_features : f, if the score has that term. Prediction then needs it too.
        groups : a value for each row. Rows with the same value stay on one side of the held-out split.
        progress : True for progress bars, or a `Progress` to call.
        """
        self._check_settings()
        progress = as_progress(progress)
        earlier = copy(self) if self.warm_start and hasattr(self, "coef_") else None

        X = check_features(self, X, reset=True)
        n_rows = X.shape[0]
        if y is None:
            raise InputError("CandidateRanker requires y to be passed, but the target y is None.")
        self.classes_, candidates = read_candidate_sets(y, self.classes, n_rows)
        check_consistent_length(X, groups)
        if not candidates.nnz:
            raise InputError("No row has a candidate.")
        self.background_ = _background_distribution(candidates, self.background)

        has_candidates = np.diff(candidates.indptr) > 0
        inputs = Side(X, has_candidates.astype(float), centred=self._has_bias)
        held_out = held_out_rows(range(n_rows) if groups is None else groups, self.random_state)
        training_rows, testing_rows = has_candidates & ~held_out, has_candidates & held_out

        self.held_out_scores_ = {}
        c = earlier.c_ if earlier is not None and self.c == "auto" else self.c
        if c == "auto" and training_rows.any() and testing_rows.any():
            c = self._search_strength(
                self._loss_of_rows(training_rows, inputs, candidates, pair_features),
                self._loss_of_rows(testing_rows, inputs, candidates, pair_features),
                progress,
            )
        loss = self._loss_of_rows(has_candidates, inputs, candidates, pair_features)
        self.c_ = self._typical_strength(loss) if c == "auto" else float(c)

        # From zero, not from the search's best: the likelihood is not convex, and c="auto" should equal c=c_.
        start = loss.start() if earlier is None else self._resume(earlier, inputs, loss)
        with StepCounter(progress, "Fitting") as on_step:
            solution = self._minimise(loss, self.c_, start, self.tol, on_step)
        warn_unless_optimal(solution, self.tol)
        self._keep_solution(solution, inputs)
        return self

    def decision_function(
        self, X: MatrixLike, candidates: CandidateSets | None = None, *, pair_features: PairFeatures | None = None
    ) -> Matrix:
        """Scores of all labels, as an (n, labels) array, or of the candidates alone, as a sparse one.

        Under the likelihood, a label's score among all labels includes the log of its `background_`.
        """
        X = self._fitted_features(X)
        if candidates is None:
            return np.vstack(list(self._scores_of_all_labels(X, pair_features)))
        mask = candidate_mask(candidates, self.classes_, X.shape[0])
        scores = self._scores_of_pairs(X, mask.indptr, mask.indices, pair_features)
        return sparse.csr_array((scores, mask.indices, mask.indptr), shape=mask.shape)

    def predict(
        self, X: MatrixLike, candidates: CandidateSets | None = None, *, pair_features: PairFeatures | None = None
    ) -> Labels:
        """Each row's best label, of all or of its candidates. A row with no candidates gets None."""
        return self.predict_top_k(X, 1, candidates, pair_features=pair_features)[:, 0]

    @available_if(_has_probabilities)
    def predict_proba(
        self, X: MatrixLike, candidates: CandidateSets | None = None, *, pair_features: PairFeatures | None = None
    ) -> Floats:
        """The probability that each label is the right one, as an (n, labels) array in the order of `classes_`.

        The likelihood takes a candidate set to be the right label, plus wrong ones drawn from b = `background_`:

            P(label | x) ∝ b(label) exp s(x, label)
            P(label | x, candidates) ∝ exp s(x, label), for a candidate

        b cancels in the second, since a common label is also that much likelier to be there by chance. Both are
        calibrated only as far as wrong candidates do come from b, whatever the row and its right label.

        Given `candidates`, any other label gets 0, so a row with no candidates is all zeros. The hinge has no
        such model, and with it this method does not exist.
        """
        scores = self.decision_function(X, candidates, pair_features=pair_features)
        if candidates is None:
            return softmax(scores, axis=1)
        return _softmax_of_stored(scores)

    def predict_top_k(
        self,
        X: MatrixLike,
        k: int = 5,
        candidates: CandidateSets | None = None,
        *,
        pair_features: PairFeatures | None = None,
    ) -> Labels:
        """(n, k) labels, best first, with k cut to the number of labels. None fills a short candidate set."""
        check_k(k)
        if candidates is None:
            blocks = self._scores_of_all_labels(self._fitted_features(X), pair_features)
            best: Ints = np.vstack([np.argsort(-scores, axis=1, kind="stable")[:, :k] for scores in blocks])
        else:
            best = _top_k_of_stored(self.decision_function(X, candidates, pair_features=pair_features), k)
        if (best == _NO_LABEL).any():
            return np.array([*self.classes_.tolist(), None], dtype=object)[best]
        return self.classes_[best]

    def score(
        self,
        X: MatrixLike,
        y: CandidateSets,
        sample_weight: ArrayLike | None = None,
        *,
        pair_features: PairFeatures | None = None,
    ) -> float:
        """1 − the ambiguous risk: how often a candidate beats a label drawn from `background_`. It needs no gold."""
        X = self._fitted_features(X)
        pairs = self._pairs(candidate_mask(y, self.classes_, X.shape[0]))
        scores = self._scores_of_pairs(X, pairs.starts, pairs.labels, pair_features)
        risks = misordered(pairs.starts, pairs.splits, scores)
        check_consistent_length(risks, sample_weight)
        weights = np.ones(len(risks)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
        has_candidates = ~np.isnan(risks)
        if not has_candidates.any():
            return np.nan
        return 1 - float(np.average(risks[has_candidates], weights=weights[has_candidates]))

    def __sklearn_tags__(self) -> Tags:
        # scikit-learn reads these of anything with `predict_proba`. It is still no classifier, since y holds sets.
        tags = super().__sklearn_tags__()
        tags.classifier_tags = ClassifierTags()
        return tags

    # Reading the input and the settings

    def _check_settings(self) -> None:
        check_choice("loss", self.loss, ["likelihood", "hinge"])
        check_choice("penalty", self.penalty, list(PENALTIES))
        check_positive("c", self.c, also=["auto"])
        check_positive("negatives", self.negatives, also=[None])
        check_positive("background", self.background, also=[0])
        check_positive("tol", self.tol, also=[0])
        check_positive("max_iter", self.max_iter)

    @property
    def _has_bias(self) -> bool:
        return self.loss == "likelihood"  # the paper's ARank has none

    def _fitted_features(self, X: MatrixLike) -> Matrix:
        check_is_fitted(self, "coef_")
        return check_features(self, X, reset=False)

    def _label_vectors(self) -> sparse.csr_array:
        if self.label_vectors is None:
            return sparse.eye_array(len(self.classes_), format="csr")
        vectors = check_array(self.label_vectors, accept_sparse="csr", dtype=float, input_name="label_vectors")
        if vectors.shape[0] != len(self.classes_):
            raise InputError(f"There are {len(self.classes_)} classes and {vectors.shape[0]} label vectors.")
        return sparse.csr_array(vectors)

    # The loss

    def _loss_of_rows(
        self, rows: Mask, inputs: Side, candidates: sparse.csr_array, pair_features: PairFeatures | None
    ) -> RankingLoss:
        pair_loss: PairLoss
        if self.loss == "hinge":
            pair_loss = Hinge(self._pairs(candidates[rows]))
        else:
            pair_loss = CandidateLikelihood.of(candidates[rows], self._normaliser_weights(candidates[rows]))
        pairs = pair_loss.pairs
        features = _pair_feature_matrix(pair_features, np.flatnonzero(rows)[pairs.rows], pairs.labels)
        return RankingLoss(inputs.of_rows(rows), self._label_vectors(), features, pair_loss, bias=self._has_bias)

    def _pairs(self, candidates: sparse.csr_array) -> Pairs:
        """Each row's candidates, and negatives drawn from the background with no regard to them."""
        set_sizes = np.diff(candidates.indptr)
        if self.negatives is None:
            counts = np.full(len(set_sizes), _DEFAULT_NEGATIVES)
        else:
            counts = np.ceil(self.negatives * set_sizes).astype(int)
        random = check_random_state(self.random_state)
        negatives = random.choice(len(self.classes_), counts.sum(), p=self.background_)
        return Pairs.of(candidates, starts(counts), negatives)

    def _normaliser_weights(self, candidates: sparse.csr_array) -> sparse.csr_array:
        """The (n, labels) weights in the likelihood's sum over all labels: the background, or a sample of it.

        A candidate always has its exact weight, which bounds the loss from below.
        """
        if self.negatives is None and len(self.classes_) <= _MAX_EXACT_LABELS:
            return sparse.csr_array(np.tile(self.background_, (candidates.shape[0], 1)))
        pairs = self._pairs(candidates)
        is_negative = ~pairs.is_candidate
        rows, labels = pairs.rows[is_negative], pairs.labels[is_negative]
        sampled = sparse.csr_array((1 / np.bincount(rows)[rows], (rows, labels)), shape=candidates.shape)
        outside_candidates = sampled - sampled.multiply(candidates)
        return (outside_candidates + candidates.multiply(self.background_)).tocsr()

    # The steps of a fit

    def _typical_strength(self, loss: RankingLoss) -> float:
        return PENALTIES[self.penalty].penalty.typical_strength(loss.curvature[0], loss.total_weight) or 1.0

    def _search_strength(self, training: RankingLoss, testing: RankingLoss, progress: Progress) -> float:
        """The c whose fit to `training` does best on `testing`. Each trial is noted in `held_out_scores_`."""
        on_step = StepCounter(progress, "Choosing the penalty")

        def fit_trial(strengths: Strengths, start: Blocks) -> Trial:
            (c,) = strengths
            blocks = self._minimise(training, c, start, SEARCH_SLACK * self.tol, on_step).blocks
            self.held_out_scores_[c] = self._held_out_loss(testing, blocks)
            return Trial(strengths, self.held_out_scores_[c], blocks)

        guess = (self._typical_strength(training),)
        with on_step:
            (c,), _ = search(fit_trial, guess, [0], training.start(), PENALTIES[self.penalty].search_factor)
        return c

    def _held_out_loss(self, testing: RankingLoss, blocks: Blocks) -> float:
        """The likelihood's mean loss, or the ambiguous risk that the hinge stands in for."""
        scores = testing.scores(blocks)
        if self.loss == "hinge":
            pairs = testing.pair_loss.pairs
            return float(misordered(pairs.starts, pairs.splits, scores).mean())
        value, _ = testing.pair_loss(scores)
        return value / testing.total_weight

    def _resume(self, earlier: "CandidateRanker", inputs: Side, loss: RankingLoss) -> Blocks:
        """An earlier fit's parameters, on the present labels and in the coordinates of `inputs`."""
        weights, pair_weights, bias = earlier.coef_, earlier.pair_coef_, earlier.intercept_
        if self.label_vectors is None:
            weights = reindex(weights, earlier.classes_, self.classes_, axis=1)
            bias = reindex(bias, earlier.classes_, self.classes_, axis=0)
        zero_weights, zero_pair_weights, no_bias = loss.start()
        if weights.shape != (len(inputs.mean), zero_weights.shape[1]) or len(pair_weights) != len(zero_pair_weights):
            raise InputError("warm_start needs features and label vectors as wide as those of the last fit.")
        centred_bias = bias + inputs.mean @ weights if self._has_bias else no_bias
        blocks = [inputs.rotate(weights), pair_weights[:, None], centred_bias]
        return [block.astype(zero_weights.dtype) for block in blocks]

    def _minimise(
        self, loss: RankingLoss, c: float, start: Blocks, tol: float, on_step: Callable[[], None]
    ) -> Solution:
        penalties = [PENALTIES[self.penalty].penalty(c), Ridge(c), Ridge(WEAK_RIDGE)]  # on W, u and b
        return Accelerated(tol, self.max_iter)(loss, penalties, start, on_step)

    def _keep_solution(self, solution: Solution, inputs: Side) -> None:
        self.history_ = solution.history
        self.n_iter_ = len(solution.history)
        self.optimality_ = solution.optimality
        weights, pair_weights, centred_bias = solution.blocks
        self.coef_ = inputs.unrotate(weights)
        self.pair_coef_ = pair_weights[:, 0]
        if self._has_bias:
            self.intercept_ = centred_bias - inputs.mean @ self.coef_
        else:
            self.intercept_ = np.zeros_like(self.coef_[0])

    # The steps of a prediction

    def _scores_of_pairs(
        self, X: Matrix, row_starts: Ints, labels: Ints, pair_features: PairFeatures | None, first_row: int = 0
    ) -> Floats:
        """The score of row i with each of labels[row_starts[i] : row_starts[i + 1]].

        `first_row` is the number by which `pair_features` knows the first row of X.
        """
        rows = first_row + run_numbers(np.diff(row_starts))
        features = _pair_feature_matrix(pair_features, rows, labels)
        if features.shape[1] != len(self.pair_coef_):
            raise InputError(
                f"The model was fitted with {len(self.pair_coef_)} pair features, and got {features.shape[1]}."
            )
        projected = X @ self.coef_ + self.intercept_
        return pair_scores(row_starts, labels, projected, self._label_vectors()) + features @ self.pair_coef_

    def _scores_of_all_labels(self, X: Matrix, pair_features: PairFeatures | None) -> Iterator[Floats]:
        """The (rows, labels) scores, a block of rows at a time."""
        n_labels = len(self.classes_)
        log_background = np.log(self.background_) if self.loss == "likelihood" else 0
        rows_at_once = max(1, _PAIRS_AT_ONCE // n_labels)
        for first_row in range(0, X.shape[0], rows_at_once):
            block = X[first_row : first_row + rows_at_once]
            n_rows = block.shape[0]
            row_starts = np.arange(n_rows + 1) * n_labels
            labels = np.tile(np.arange(n_labels), n_rows)
            scores = self._scores_of_pairs(block, row_starts, labels, pair_features, first_row)
            yield scores.reshape(n_rows, n_labels) + log_background


def _background_distribution(candidates: sparse.csr_array, power: float) -> Floats:
    """Each label's frequency as a candidate, to this power, normalised."""
    counts = np.bincount(candidates.indices, minlength=candidates.shape[1]) + _PSEUDOCOUNT
    weights = counts**power
    return weights / weights.sum()


def _pair_feature_matrix(pair_features: PairFeatures | None, rows: Ints, labels: Ints) -> Matrix:
    """f(row, label) for each pair. It has no columns if there is no f."""
    if pair_features is None:
        return np.empty((len(rows), 0))
    features = check_array(
        pair_features(rows, labels),
        accept_sparse="csr",
        dtype=FLOAT_TYPES,
        ensure_min_samples=0,
        input_name="pair_features",
    )
    check_consistent_length(features, rows)
    return dense_or_csr(features)


def _softmax_of_stored(scores: sparse.csr_array) -> Floats:
    """A dense softmax over each row's stored entries, with 0 elsewhere."""
    rows = run_numbers(np.diff(scores.indptr))
    peaks = np.full(scores.shape[0], -np.inf)
    np.maximum.at(peaks, rows, scores.data)
    masses = np.exp(scores.data - peaks[rows])
    probabilities = np.zeros(scores.shape)
    probabilities[rows, scores.indices] = masses / np.bincount(rows, masses)[rows]
    return probabilities


def _top_k_of_stored(scores: sparse.csr_array, k: int) -> Ints:
    """The columns of each row's k highest stored entries, best first. _NO_LABEL fills a row that has fewer."""
    n_rows, n_labels = scores.shape
    rows = run_numbers(np.diff(scores.indptr))
    ranked_labels = scores.indices[np.lexsort((-scores.data, rows))]
    ranks = np.arange(len(rows)) - scores.indptr[rows]
    kept = ranks < k
    best = np.full((n_rows, min(k, n_labels)), _NO_LABEL)
    best[rows[kept], ranks[kept]] = ranked_labels[kept]
    return best
