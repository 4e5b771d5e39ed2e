"""ChainCRF: tuples from feature vectors, by a bilinear conditional random field."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import pairwise
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import sparse
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted

from tuplet.core.arrays import Floats, Mask, Matrix, row_blocks
from tuplet.core.chain import Chain
from tuplet.core.crf import ChainLoss
from tuplet.core.likelihood import Likelihood, Tuples
from tuplet.core.minibatch import BATCH
from tuplet.core.potentials import Potentials
from tuplet.core.solvers import Solution
from tuplet.errors import InputError
from tuplet.estimators.checks import (
    MatrixLike,
    Seed,
    check_choice,
    check_features,
    check_k,
    check_matrix,
    check_positive,
    dense_or_csr,
)
from tuplet.estimators.crf_search import MINIBATCH_STEPS, HeldOut, Minimiser, Start, search_strengths
from tuplet.estimators.fields import Fields, PerField
from tuplet.estimators.fitting import PENALTIES, StepCounter, warn_unless_optimal
from tuplet.estimators.labels import Label, Labels, label_array, reindex
from tuplet.estimators.saving import Estimator
from tuplet.estimators.selection import Strength, held_out_rows
from tuplet.estimators.targets import Targets, TuplesLike, read_targets
from tuplet.progress import Progress, as_progress

MAX_PAIRS = 250_000_000  # of neighbouring fields' labels, in all: three fields of 11,000 labels

# Past either of these, solver="auto" takes minibatches.
_MAX_MULTIPLICATIONS = 1.5e11  # in one whole gradient: about a second of two cores
_MAX_SCORES = 100_000_000  # rows × labels, which a whole gradient holds several times over

# Past this many multiplications a row, a search by minibatches would take hours, so it runs on a sample of one field.
_MAX_SEARCHED = 1e7
_SAMPLED_LABELS = 500
_SAMPLED_TUPLES = 20_000

Features: TypeAlias = MatrixLike | Sequence[MatrixLike]  # one matrix that all fields share, or one for each
Given: TypeAlias = Mapping[Hashable, Label]  # a label, by field
Allowed: TypeAlias = Mapping[Hashable, Iterable[Label]]  # labels, by field


def check_label_counts(sizes: Sequence[int]) -> None:
    """Refuse a chain whose pairwise tables would not fit in memory."""
    if sum(left * right for left, right in pairwise(sizes)) > MAX_PAIRS:
        counts = ", ".join(f"{size:,}" for size in sizes)
        raise InputError(
            f"The fields have {counts} labels, and the limit is {MAX_PAIRS:,} pairs of neighbouring labels. "
            "Keep only the commoner ones."
        )


class TopK(NamedTuple):
    """Each row's k best tuples, the most probable first."""

    labels: Labels  # (n, k, fields)
    probabilities: Floats  # (n, k)


class _RowCost(NamedTuple):
    """What one row adds to a gradient."""

    multiplications: float
    scores: int


class ChainCRF(Estimator):
    """A distribution over tuples, with a bilinear score for each field and each pair of neighbours.

        score(x, y) = Σ_t [ xᵀ W_t ψ_t(y_t) + b_t(y_t) ] + Σ_t ψ_t(y_t)ᵀ Z_t ψ_{t+1}(y_{t+1})

    `fit` minimises −Σ weight × log P(y | x) + c1 Σ penalty(W_t) + c2 Σ penalty(Z_t).

    A field is named by its position in Y, or by its column if Y is a data frame. `classes`,
    `label_vectors` and `prior` are each a list with an entry per field, or a dict by field.

    Parameters
    ----------
    penalty : "ridge" (½‖W‖²) or "nuclear" (the sum of singular values, which lowers the rank).
    c1, c2 : strengths for the unary and the pairwise matrices. "auto" chooses on held-out rows.
    order : the fields along the chain. By default, as in Y.
    classes : a field's labels. By default those in Y, sorted. Any other label counts as unknown.
    label_vectors : ψ, a dense or sparse matrix with a row for each class. By default, indicators.
    prior : a (features, classes) matrix W₀. It adds s × xᵀW₀ to the scores, with s learnt from 1,
        so that the penalty falls on the correction alone.
    solver : "accelerated"; "minibatch", for a ridge; "auto", the first unless the data is too large; or
        "fobos" for the paper's, whose first step is scaled by `step`.
    tol, max_iter : stop when the optimality (see `tuplet.core.solvers`) is under `tol`, else warn.
    passes : how often minibatches go through the rows. They take 150 steps at the least, and ignore `tol`.
    warm_start : start from the last fit, and keep its strengths. Rows and labels may have been added.
    random_state : seeds the held-out split and the minibatches.

    Attributes
    ----------
    fields_, classes_ : the fields' names, and an array of labels for each.
    coef_, pairwise_coef_ : W (features, m) for each field, and Z for each link of the chain.
    prior_strengths_ : s for each field, 0 where it has no prior.
    c1_, c2_, held_out_ : the strengths used, and the search behind them, if there was one.
    history_, n_iter_, optimality_ : the final fit's objective by iteration, and where it stopped.
    solver_ : the solver used.
    """

    KIND = "chain_crf"
    SAVED = (
        *("penalty", "c1", "c2", "order", "classes", "label_vectors", "prior"),
        *("solver", "step", "tol", "max_iter", "passes", "warm_start", "random_state"),
        *("fields_", "flat_", "order_", "feature_names_in_", "n_features_in_", "classes_"),
        *("solver_", "held_out_", "c1_", "c2_", "history_", "n_iter_", "optimality_"),
        *("potentials_", "pairwise_coef_", "coef_", "prior_strengths_"),
    )

    held_out_: HeldOut | None
    potentials_: Potentials

    def __init__(
        self,
        penalty: str = "ridge",
        *,
        c1: Strength = "auto",
        c2: Strength = "auto",
        order: Sequence[Hashable] | None = None,
        classes: PerField[Iterable[Label]] = None,
        label_vectors: PerField[MatrixLike] = None,
        prior: PerField[ArrayLike] = None,
        solver: str = "auto",
        step: float = 1.0,
        tol: float = 0.005,
        max_iter: int = 1000,
        passes: int = 3,
        warm_start: bool = False,
        random_state: Seed = 0,
    ) -> None:
        self.penalty = penalty
        self.c1 = c1
        self.c2 = c2
        self.order = order
        self.classes = classes
        self.label_vectors = label_vectors
        self.prior = prior
        self.solver = solver
        self.step = step
        self.tol = tol
        self.max_iter = max_iter
        self.passes = passes
        self.warm_start = warm_start
        self.random_state = random_state

    def fit(
        self,
        X: Features,
        y: TuplesLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: Iterable[Hashable] | None = None,
        progress: Progress | bool = False,
    ) -> Self:
        """Fit the model to features and their tuples.

        Parameters
        ----------
        X : one (n, d) matrix that all fields share, or a list with one for each field; dense or sparse.
            The model takes its precision: float32 is twice as fast.
        y : (n, fields) labels, or for each row a list of tuples, or a dict from tuple to weight.
            None or NaN is an unknown field, and is summed over.
        sample_weight : for each row, a factor on the weights of its tuples.
        groups : a value for each row. Rows with the same value stay on one side of the held-out split.
        progress : True for progress bars, or a `Progress` to call.
        """
        self.check_settings()
        progress = as_progress(progress)
        earlier = copy(self) if self.warm_start and hasattr(self, "coef_") else None

        targets = read_targets(y, sample_weight)
        self.fields_ = targets.names
        self.flat_ = targets.flat
        self.order_ = Fields.chained(targets.names, self.order).order
        features = self._features(X, reset=True)
        self.classes_ = self._classes(targets)
        check_label_counts(self._label_counts())
        check_consistent_length(features[0], range(targets.n_rows), groups)
        tuples = targets.encode(self.classes_, self.order_)

        loss = ChainLoss(features, self._label_vectors(features[0].dtype), tuples, self._priors(features))
        self.solver_ = self._automatic_solver(features) if self.solver == "auto" else self.solver
        if earlier is None:
            start = self._search(loss, features, tuples, groups, progress)
        else:
            start = self._resume(earlier, loss)
        self.c1_, self.c2_ = start.strengths
        self.held_out_ = start.held_out

        steps = self._minibatch_steps(loss, has_head_start=earlier is not None or start.held_out is not None)
        minimise = self._minimiser()
        with StepCounter(progress, "Fitting") as on_step:
            solution = minimise(loss, start.strengths, start.blocks, on_step, tol=self.tol, minibatch_steps=steps)
        warn_unless_optimal(solution, self.tol)
        self._keep_solution(solution, loss)
        return self

    def predict(self, X: Features) -> Labels:
        """Each row's most probable tuple, of shape (n, fields), or (n,) if y had that shape."""
        best = self.predict_top_k(X, k=1).labels[:, 0]
        return best[:, 0] if self.flat_ else best

    def predict_top_k(
        self, X: Features, k: int = 5, *, given: Given | None = None, allowed: Allowed | None = None
    ) -> TopK:
        """Each row's k most probable tuples, exactly, or all of them if there are fewer.

        `given` fixes fields at one label each, and `allowed` limits fields to lists of labels.
        Probabilities are conditional on both.
        """
        check_k(k)
        path_blocks, log_probability_blocks = [], []
        for _, chain in self._chains(X, given, allowed):
            paths, scores = chain.top_k(k)
            path_blocks.append(paths)
            log_probability_blocks.append(scores - chain.log_partition()[:, None])
        log_probabilities = np.concatenate(log_probability_blocks)
        is_allowed = np.isfinite(log_probabilities[0])  # every row allows the same number of tuples
        paths = np.concatenate(path_blocks)[:, is_allowed]
        probabilities = np.exp(np.minimum(log_probabilities[:, is_allowed], 0))

        along_chain = [self.classes_[field][paths[:, :, t]] for t, field in enumerate(self.order_)]
        columns = self._fields.in_field_order(along_chain)
        has_mixed_types = len({column.dtype for column in columns}) > 1
        return TopK(np.stack(columns, axis=2, dtype=object if has_mixed_types else None), probabilities)

    def predict_marginals(
        self, X: Features, *, given: Given | None = None, allowed: Allowed | None = None
    ) -> list[Floats]:
        """For each field, P(label | row), of shape (n, classes). `given` and `allowed` are as in `predict_top_k`."""
        blocks = [chain.marginals() for _, chain in self._chains(X, given, allowed)]
        along_chain = [np.concatenate(blocks_of_field) for blocks_of_field in zip(*blocks, strict=True)]
        return self._fields.in_field_order(along_chain)

    def score(self, X: Features, y: TuplesLike, sample_weight: ArrayLike | None = None) -> float:
        """The weighted mean log-likelihood of the tuples. A label that the model lacks counts as unknown."""
        check_is_fitted(self, "potentials_")
        targets = read_targets(y, sample_weight)
        tuples = targets.encode(self.classes_, self.order_)
        log_likelihood = 0.0
        n_rows = 0
        for rows, chain in self._chains(X):
            log_likelihood -= Likelihood(tuples.of_rows(np.array(rows)), len(rows)).value(chain)
            n_rows += len(rows)
        check_consistent_length(range(n_rows), range(targets.n_rows))
        return log_likelihood / float(tuples.weights.sum())

    def check_settings(self) -> None:
        """Refuse a bad setting now, as `fit` would."""
        check_choice("penalty", self.penalty, list(PENALTIES))
        check_choice("solver", self.solver, ["auto", "accelerated", "minibatch", "fobos"])
        check_positive("c1", self.c1, also=["auto"])
        check_positive("c2", self.c2, also=["auto"])
        check_positive("tol", self.tol, also=[0])
        check_positive("step", self.step)
        check_positive("max_iter", self.max_iter)
        check_positive("passes", self.passes)
        if self.solver == "minibatch" and self.penalty != "ridge":
            raise InputError('The solver "minibatch" takes only the penalty "ridge".')

    def state(self) -> dict[str, Any]:
        state = super().state()
        if "potentials_" in state:
            potentials = self.potentials_
            state["potentials_"] = {
                "weights": potentials.weights,
                "biases": potentials.biases,
                "pairwise": potentials.pairwise,
            }
            state["held_out_"] = None  # its trial model would double the file
        return state

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        crf = super().from_state(state)
        if "potentials_" in state:
            crf.potentials_ = Potentials(**state["potentials_"])
        return crf

    # Reading the input and the settings

    @property
    def _fields(self) -> Fields:
        return Fields(self.fields_, self.order_)

    def _label_counts(self) -> list[int]:
        """The number of labels of each field, in chain order."""
        return [len(self.classes_[field]) for field in self.order_]

    def _uses_indicators(self) -> list[bool]:
        """For each field, whether it has no label vectors."""
        return [vectors is None for vectors in self._fields.entries("label_vectors", self.label_vectors)]

    def _features(self, X: Features, *, reset: bool) -> list[Matrix]:
        """One matrix for each field, in chain order. A shared matrix stays one object, so that its work is shared."""
        if isinstance(X, list | tuple) and len(X) > 0 and np.ndim(X[0]) == 2:
            return self._features_by_field(X)
        return [check_features(self, X, reset=reset)] * len(self.fields_)

    def _features_by_field(self, matrices: Sequence[MatrixLike]) -> list[Matrix]:
        if len(matrices) != len(self.fields_):
            raise InputError(f"X has {len(matrices)} matrices, and needs one for each of {len(self.fields_)} fields.")
        distinct = {id(matrix): check_matrix(matrix) for matrix in matrices}
        check_consistent_length(*distinct.values())
        dtype = np.result_type(*(matrix.dtype for matrix in distinct.values()))
        converted = {key: matrix.astype(dtype, copy=False) for key, matrix in distinct.items()}
        return self._fields.in_chain_order([converted[id(matrix)] for matrix in matrices])

    def _classes(self, targets: Targets) -> list[Labels]:
        all_classes = []
        for field, labels in enumerate(self._fields.entries("classes", self.classes)):
            classes = targets.classes(field) if labels is None else label_array(labels)
            if len(classes) == 0:
                raise InputError(f"Field {self.fields_[field]!r} has no known label with a weight above zero.")
            all_classes.append(classes)
        return all_classes

    def _label_vectors(self, dtype: DTypeLike) -> list[Matrix]:
        """Ψ for each field, in chain order."""
        settings = self._fields.entries("label_vectors", self.label_vectors)
        by_field = []
        for name, classes, setting in zip(self.fields_, self.classes_, settings, strict=True):
            vectors = sparse.eye_array(len(classes)) if setting is None else setting
            checked = check_array(vectors, accept_sparse="csr", dtype=dtype, input_name="label_vectors")
            if checked.shape[0] != len(classes):
                raise InputError(f"Field {name!r} has {len(classes)} classes and {checked.shape[0]} label vectors.")
            by_field.append(dense_or_csr(checked))
        return self._fields.in_chain_order(by_field)

    def _priors(self, features: list[Matrix]) -> list[Floats | None]:
        """W₀ for each field that has one, in chain order."""
        settings = self._fields.entries("prior", self.prior)
        priors: list[Floats | None] = []
        for field, matrix in zip(self.order_, features, strict=True):
            if settings[field] is None:
                priors.append(None)
                continue
            prior = check_array(settings[field], dtype=matrix.dtype, input_name="prior")
            shape = (matrix.shape[1], len(self.classes_[field]))
            if prior.shape != shape:
                name = self.fields_[field]
                raise InputError(f"The prior of field {name!r} has shape {prior.shape}, and needs {shape}.")
            priors.append(prior)
        return priors

    # The steps of a fit

    def _row_cost(self, features: list[Matrix]) -> _RowCost:
        sizes = self._label_counts()
        entries = [x.nnz / x.shape[0] if sparse.issparse(x) else x.shape[1] for x in features]
        unary = 2 * np.dot(entries, sizes)  # the scores, and their gradient
        links = 3 * np.dot(sizes[1:], sizes[:-1])  # the forward and backward messages, and the counts of pairs
        return _RowCost(multiplications=unary + links, scores=sum(sizes))

    def _automatic_solver(self, features: list[Matrix]) -> str:
        cost = self._row_cost(features)
        n_rows = features[0].shape[0]
        is_large = cost.multiplications * n_rows > _MAX_MULTIPLICATIONS or cost.scores * n_rows > _MAX_SCORES
        return "minibatch" if is_large and self.penalty == "ridge" else "accelerated"

    def _minimiser(self) -> Minimiser:
        return Minimiser(
            solver=self.solver_,
            penalty=self.penalty,
            tol=self.tol,
            max_iter=self.max_iter,
            step=self.step,
            random_state=self.random_state,
            indicators_only=all(self._uses_indicators()),
        )

    def _minibatch_steps(self, loss: ChainLoss, *, has_head_start: bool) -> int:
        least = MINIBATCH_STEPS // 3 if has_head_start else MINIBATCH_STEPS
        return max(self.passes * len(loss.observed) // BATCH, least)

    def _search(
        self,
        loss: ChainLoss,
        features: list[Matrix],
        tuples: Tuples,
        groups: Iterable[Hashable] | None,
        progress: Progress,
    ) -> Start:
        """Choose the strengths that are "auto", and start from the best trial."""
        n_rows = features[0].shape[0]
        held_out = held_out_rows(range(n_rows) if groups is None else groups, self.random_state)
        cost = self._row_cost(features)
        is_slow = self.solver_ == "minibatch" and cost.multiplications > _MAX_SEARCHED and cost.scores > _SAMPLED_LABELS
        c1 = self.c1
        if is_slow and c1 == "auto":
            c1 = self._c1_of_sampled_labels(features, tuples, progress)
        with StepCounter(progress, "Choosing the penalty") as on_step:
            return search_strengths(self._minimiser(), loss, held_out, c1, self.c2, on_step, only_the_guess=is_slow)

    def _c1_of_sampled_labels(self, features: list[Matrix], tuples: Tuples, progress: Progress) -> Strength:
        """The best c1 for some labels of the largest field. A ridge is a prior on each label, so it suits the rest."""
        sizes = self._label_counts()
        t = int(np.argmax(sizes))
        if not self._uses_indicators()[self.order_[t]]:
            return "auto"  # labels that share weights cannot be judged apart
        labels = np.unique(np.linspace(0, sizes[t] - 1, _SAMPLED_LABELS).astype(int))
        sample = np.flatnonzero(np.isin(tuples.labels[:, t], labels))[:_SAMPLED_TUPLES]
        if len(sample) == 0:
            return "auto"

        prior = self._priors(features)[t]
        if prior is not None:
            prior = prior[:, labels]
        rows = tuples.rows[sample]
        crf = ChainCRF(classes=[labels], prior=[prior], solver="minibatch", random_state=self.random_state)
        crf.fit(features[t][rows], tuples.labels[sample, t], tuples.weights[sample], groups=rows, progress=progress)
        return crf.c1_

    def _resume(self, earlier: "ChainCRF", loss: ChainLoss) -> Start:
        """Start from an earlier fit: its strengths, and its parameters on the present labels."""
        if earlier._fields != self._fields:
            raise InputError("warm_start needs the same fields, in the same order, as the last fit.")
        unary = self._fields.in_chain_order(earlier.coef_)
        links = list(earlier.pairwise_coef_)
        biases = list(earlier.potentials_.biases)
        uses_indicators = self._uses_indicators()
        for t, field in enumerate(self.order_):
            old, new = earlier.classes_[field], self.classes_[field]
            biases[t] = reindex(biases[t], old, new, axis=0)
            if not uses_indicators[field]:
                continue  # its W and Z follow the columns of the label vectors, not the labels
            unary[t] = reindex(unary[t], old, new, axis=1)
            if t > 0:
                links[t - 1] = reindex(links[t - 1], old, new, axis=1)
            if t < len(links):
                links[t] = reindex(links[t], old, new, axis=0)
        try:
            blocks = loss.blocks(unary, links, biases, self._fields.in_chain_order(earlier.prior_strengths_))
        except ValueError as error:
            raise InputError("warm_start needs features and label vectors as wide as those of the last fit.") from error

        c1 = earlier.c1_ if self.c1 == "auto" else float(self.c1)
        c2 = earlier.c2_ if self.c2 == "auto" else float(self.c2)
        return Start((c1, c2), blocks)

    def _keep_solution(self, solution: Solution, loss: ChainLoss) -> None:
        self.history_ = solution.history
        self.n_iter_ = len(solution.history)
        self.optimality_ = solution.optimality
        self.potentials_ = loss.potentials(solution.blocks)
        unary, self.pairwise_coef_ = loss.coefficients(solution.blocks)
        self.coef_ = self._fields.in_field_order(unary)
        prior_strengths = [0.0] * len(unary)
        for t, strength in loss.split(solution.blocks).prior_strengths.items():
            prior_strengths[t] = strength.item()
        self.prior_strengths_ = self._fields.in_field_order(prior_strengths)

    # The steps of a prediction

    def _chains(
        self, X: Features, given: Given | None = None, allowed: Allowed | None = None
    ) -> Iterator[tuple[range, Chain]]:
        """Blocks of rows that are small enough to score at once, each with its distributions."""
        check_is_fitted(self, "potentials_")
        features = self._features(X, reset=False)
        widths = self._fields.in_field_order([matrix.shape[1] for matrix in features])
        fitted_widths = self._fields.in_field_order([len(weights) for weights in self.potentials_.weights])
        if widths != fitted_widths:
            raise InputError(f"The fields have {widths} features, and were fitted with {fitted_widths}.")

        masks = self._label_masks(given or {}, allowed or {})
        rows = range(features[0].shape[0])
        for block in row_blocks(len(rows), sum(self._label_counts())):
            chain = self.potentials_.chain([matrix[block] for matrix in features])
            yield rows[block], chain.restrict(masks)

    def _label_masks(self, given: Given, allowed: Allowed) -> dict[int, Mask]:
        """The labels that are left to each limited field, by its place along the chain."""
        limits = [(name, set(labels)) for name, labels in allowed.items()]
        limits += [(name, {label}) for name, label in given.items()]
        masks: dict[int, Mask] = {}
        for name, labels in limits:
            field = self._fields.index(name)
            classes = self.classes_[field].tolist()
            unknown = labels.difference(classes)
            if unknown:
                raise InputError(f"Field {name!r} has no label {unknown.pop()!r}.")
            t = self.order_.index(field)
            masks[t] = np.array([label in labels for label in classes]) & masks.get(t, True)
        return masks
