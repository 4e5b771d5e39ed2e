"""ChainCRF: tuples from feature vectors, by a bilinear conditional random field."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data

from tuplet.core.arrays import Blocks, Floats, Ints, Mask, Matrix, row_blocks
from tuplet.core.blockwise import Blockwise
from tuplet.core.chain import Chain
from tuplet.core.crf import ChainLoss
from tuplet.core.likelihood import Likelihood, Tuples
from tuplet.core.minibatch import BATCH, Minibatch
from tuplet.core.potentials import Potentials
from tuplet.core.solvers import Accelerated, Fobos, Loss, Solution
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
from tuplet.estimators.saving import Estimator
from tuplet.estimators.selection import Strengths, held_out_rows, search
from tuplet.estimators.targets import Targets, label_array, read_targets, sorted_labels
from tuplet.progress import SILENT, Progress

MAX_PAIRS = 250_000_000  # of neighbouring fields' labels, in all: three fields of 11,000 labels
_MOST_EXACT = 1.5e11  # multiplications in one gradient, about a second of two cores
_MOST_SCORES = 100_000_000  # rows × labels, which a whole gradient holds several times over
_STEPS = 150  # of minibatches, at the least
_SAMPLED_ROWS = 5000
_ROWS_AT_ONCE = 1000
_MOST_SEARCHED = 1e7  # multiplications a row. Past this, a search by minibatches would take hours,
_SAMPLED_LABELS, _SAMPLED_TUPLES = 500, 20_000  # so it runs on this much of one field.


def check_label_counts(sizes: Sequence[int]) -> None:
    """Refuse a chain whose pairwise tables would not fit in memory."""
    if sum(left * right for left, right in pairwise(sizes)) > MAX_PAIRS:
        raise InputError(
            f"The fields have {', '.join(f'{size:,}' for size in sizes)} labels, and the limit is {MAX_PAIRS:,} pairs "
            "of neighbouring labels. Keep only the commoner ones."
        )


class TopK(NamedTuple):
    labels: NDArray[Any]  # (n, k, fields), most probable first
    probabilities: Floats  # (n, k)


class HeldOut(NamedTuple):
    """What the search for the strengths saw."""

    rows: Mask
    scores: dict[Strengths, float]  # mean log-likelihood of those rows, by (c1, c2)
    potentials: Potentials  # the best model that was fitted without them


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

    def __init__(
        self,
        penalty: str = "ridge",
        *,
        c1: float | str = "auto",
        c2: float | str = "auto",
        order: Sequence[Any] | None = None,
        classes: Any = None,
        label_vectors: Any = None,
        prior: Any = None,
        solver: str = "auto",
        step: float = 1.0,
        tol: float = 0.005,
        max_iter: int = 1000,
        passes: int = 3,
        warm_start: bool = False,
        random_state: Any = 0,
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
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, progress: Progress = SILENT
    ) -> Self:
        """Fit to one (n, d) matrix X that all fields share, or a list of one per field; dense or sparse.

        y holds (n, fields) labels, or for each row a list of tuples, or a dict from tuple to weight.
        None or NaN is an unknown field, and is summed over. Rows with the same value in `groups` stay
        on one side of the held-out split. The model takes X's precision: float32 is twice as fast.
        """
        self.check_settings()
        earlier = copy(self) if self.warm_start and hasattr(self, "coef_") else None
        targets = read_targets(y, sample_weight)
        self.fields_, self.flat_ = targets.names, targets.flat
        self.order_ = [self._field(name) for name in (self.fields_ if self.order is None else self.order)]
        if sorted(self.order_) != list(range(len(self.fields_))):
            raise InputError(f"order is {self.order}, and must name each of {self.fields_} once.")
        features = self._features(X, reset=True)
        self.classes_ = self._classes(targets)
        check_label_counts([len(self.classes_[field]) for field in self.order_])
        check_consistent_length(features[0], range(targets.n_rows), groups)
        tuples = targets.encode(self.classes_, self.order_)
        loss = ChainLoss(features, self._label_vectors(features[0].dtype), tuples, self._priors(features))

        work, scores = self._size(features)
        large = work * targets.n_rows > _MOST_EXACT or scores * targets.n_rows > _MOST_SCORES
        automatic = "minibatch" if large and self.penalty == "ridge" else "accelerated"
        self.solver_ = automatic if self.solver == "auto" else self.solver

        self.held_out_: HeldOut | None = None
        if earlier is not None:
            strengths, start = self._continued(earlier, loss)
        else:
            held_out = held_out_rows(range(targets.n_rows) if groups is None else groups, self.random_state)
            costly = self.solver_ == "minibatch" and work > _MOST_SEARCHED and scores > _SAMPLED_LABELS
            c1 = self._sampled_c1(features, tuples, progress) if costly and self.c1 == "auto" else self.c1
            strengths, start = self._choose(loss, held_out, c1, costly, progress)
        begun = earlier is not None or self.held_out_ is not None
        steps = max(self.passes * len(loss.observed) // BATCH, _STEPS // 3 if begun else _STEPS)
        solution = self._solve(loss, strengths, start, self.tol, steps, counter(progress, "Fitting"))
        warn_unless_optimal(solution, self.tol)
        self.c1_, self.c2_ = strengths
        self.history_, self.n_iter_, self.optimality_ = solution.history, len(solution.history), solution.optimality
        self.potentials_ = loss.potentials(solution.blocks)
        unary, self.pairwise_coef_ = loss.coefficients(solution.blocks)
        self.coef_ = self._by_field(unary)
        learnt = loss.split(solution.blocks)[3]
        self.prior_strengths_ = self._by_field([learnt[t].item() if t in learnt else 0.0 for t in range(len(unary))])
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's most probable tuple, of shape (n, fields), or (n,) if y had that shape."""
        best = self.predict_top_k(X, k=1).labels[:, 0]
        return best[:, 0] if self.flat_ else best

    def predict_top_k(
        self,
        X: Any,
        k: int = 5,
        *,
        given: Mapping[Any, Any] | None = None,
        allowed: Mapping[Any, Any] | None = None,
    ) -> TopK:
        """Each row's k most probable tuples, exactly, or all of them if there are fewer.

        `given` fixes fields at one label each, and `allowed` limits fields to lists of labels.
        Probabilities are conditional on both.
        """
        check_k(k)
        parts = [(*chain.top_k(k), chain.log_partition()) for _, chain in self._chains(X, given, allowed)]
        paths, scores, log_partition = map(np.concatenate, zip(*parts, strict=True))
        possible = np.isfinite(scores[0])
        columns = self._by_field([self.classes_[field][paths[:, possible, t]] for t, field in enumerate(self.order_)])
        mixed = len({column.dtype for column in columns}) > 1
        labels = np.stack(columns, axis=2, dtype=object if mixed else None)
        return TopK(labels, np.exp(np.minimum(scores[:, possible] - log_partition[:, None], 0)))

    def predict_marginals(
        self, X: Any, *, given: Mapping[Any, Any] | None = None, allowed: Mapping[Any, Any] | None = None
    ) -> list[Floats]:
        """For each field, P(label | row), of shape (n, classes)."""
        parts = [chain.marginals() for _, chain in self._chains(X, given, allowed)]
        return self._by_field([np.concatenate(field) for field in zip(*parts, strict=True)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The weighted mean log-likelihood of the tuples. A label that the model lacks counts as unknown."""
        check_is_fitted(self, "potentials_")
        targets = read_targets(y, sample_weight)
        tuples, total = targets.encode(self.classes_, self.order_), 0.0
        for rows, chain in self._chains(X):
            total -= Likelihood(tuples.of_rows(np.array(rows)), len(rows)).value(chain)
        check_consistent_length(range(rows.stop), range(targets.n_rows))
        return total / float(tuples.weights.sum())

    def _size(self, features: list[Matrix]) -> tuple[float, int]:
        """For one row: the multiplications of a gradient, and the scores."""
        sizes = [len(self.classes_[field]) for field in self.order_]
        widths = [x.nnz / x.shape[0] if sparse.issparse(x) else x.shape[1] for x in features]
        return 2 * np.dot(widths, sizes) + 3 * np.dot(sizes[1:], sizes[:-1]), sum(sizes)

    def _continued(self, earlier: "ChainCRF", loss: ChainLoss) -> tuple[Strengths, Blocks]:
        """An earlier fit's strengths, and its parameters on the present labels."""
        if (earlier.fields_, earlier.order_) != (self.fields_, self.order_):
            raise InputError("warm_start needs the same fields, in the same order, as the last fit.")
        indicators = [vectors is None for vectors in self._per_field("label_vectors")]

        def moved(values: Floats, field: int, axis: int) -> Floats:
            return carried(values, earlier.classes_[field], self.classes_[field], axis) if indicators[field] else values

        ws = [moved(earlier.coef_[field], field, 1) for field in self.order_]
        zs = [
            moved(moved(z, a, 0), b, 1) for z, (a, b) in zip(earlier.pairwise_coef_, pairwise(self.order_), strict=True)
        ]
        biases = [
            carried(bias, earlier.classes_[field], self.classes_[field], 0)
            for bias, field in zip(earlier.potentials_.biases, self.order_, strict=True)
        ]
        try:
            start = loss.blocks(ws, zs, biases, [earlier.prior_strengths_[field] for field in self.order_])
        except ValueError as error:
            raise InputError("warm_start needs features and label vectors as wide as those of the last fit.") from error
        pairs = ((self.c1, earlier.c1_), (self.c2, earlier.c2_))
        return tuple(last if setting == "auto" else float(setting) for setting, last in pairs), start

    def _sampled_c1(self, features: list[Matrix], tuples: Tuples, progress: Progress) -> float | str:
        """The best c1 for some labels of the largest field. A ridge is a prior on each label, so it suits the rest."""
        t = int(np.argmax([len(self.classes_[field]) for field in self.order_]))
        n_labels = len(self.classes_[field := self.order_[t]])
        kept = np.unique(np.linspace(0, n_labels - 1, _SAMPLED_LABELS).astype(int))
        mine = np.flatnonzero(np.isin(tuples.labels[:, t], kept))[:_SAMPLED_TUPLES]
        if self._per_field("label_vectors")[field] is not None or not len(mine):
            return "auto"  # labels that share weights cannot be judged apart
        prior, rows = self._priors(features)[t], tuples.rows[mine]
        sample = ChainCRF(classes=[kept], prior=[None if prior is None else prior[:, kept]], solver="minibatch")
        sample.set_params(random_state=self.random_state)
        return sample.fit(
            features[t][rows], tuples.labels[mine, t], tuples.weights[mine], groups=rows, progress=progress
        ).c1_

    def _choose(
        self, loss: ChainLoss, held_out: Mask, c1: float | str, costly: bool, progress: Progress
    ) -> tuple[Strengths, Blocks]:
        """The strengths, and a start for the final fit. If trials are `costly`, there is only one."""
        penalty, factor = PENALTIES[self.penalty]
        settings = (c1, self.c2)
        guess = tuple(
            float(setting)
            if setting != "auto"
            else max((penalty.typical_strength(block, loss.total_weight) for block in blocks), default=0) or 1.0
            for setting, blocks in zip(settings, loss.split(loss.curvature)[:2], strict=True)
        )
        free = [index for index, setting in enumerate(settings[: len(self.fields_)]) if setting == "auto"]
        held = held_out[loss.observed]
        if not (free and held.any() and not held.all()):
            return guess, loss.start()
        training, testing = loss.of_rows(loss.observed[~held]), loss.of_rows(loss.observed[held])
        scores: dict[Strengths, float] = {}
        on_step = counter(progress, "Choosing the penalty")

        def fit(rows: ChainLoss, strengths: Strengths, start: Blocks) -> tuple[float, Blocks]:
            if self.solver_ == "minibatch":  # or a later trial would win by its head start
                start = rows.start()
            tol = SEARCH_SLACK * self.tol if rows is training else self.tol  # a sample's fits are cheap
            blocks = self._solve(rows, strengths, start, tol, _STEPS, on_step).blocks
            held_out_loss = testing.value(blocks) / testing.total_weight
            if rows is training:
                scores[strengths] = -held_out_loss
            return held_out_loss, blocks

        start = training.start()
        if c1 == "auto" and (sample := self._sample(loss.observed[~held])) is not None:
            guess, start = search(partial(fit, loss.of_rows(sample)), guess, [0], start, factor)
            free.remove(0)
        strengths, best = search(partial(fit, training), guess, [] if costly else free, start, factor)
        self.held_out_ = HeldOut(
            np.isin(np.arange(len(held_out)), loss.observed[held]), scores, training.potentials(best)
        )
        return strengths, best

    def _sample(self, rows: Ints) -> Ints | None:
        """Where there are many rows, some on which to find c1. A ridge is a prior on W, so it suits the rest."""
        if len(rows) < 2 * _SAMPLED_ROWS or (self.penalty, self.solver_) != ("ridge", "accelerated"):
            return None
        count = max(_SAMPLED_ROWS, len(rows) // 5)
        return np.sort(check_random_state(self.random_state).choice(rows, count, replace=False))

    def _solve(
        self, loss: ChainLoss, strengths: Strengths, start: Blocks, tol: float, steps: int, on_step: Callable[[], None]
    ) -> Solution:
        solver: Any = {
            "accelerated": Accelerated(tol, self.max_iter),
            "fobos": Fobos(tol, self.max_iter, self.step),
            "minibatch": Minibatch(steps, check_random_state(self.random_state)),
        }[self.solver_]
        unary, pairwise = (PENALTIES[self.penalty][0](strength) for strength in strengths)
        objective: Loss = loss
        has_indicators = all(vectors is None for vectors in self._per_field("label_vectors"))
        if has_indicators and (self.penalty, self.solver_) == ("ridge", "accelerated"):
            widest = max(len(weights) for weights in loss.split(start)[0])  # each block pays for all of W again
            objective = Blockwise(loss, loss.curvature_of_indicators(), max(_ROWS_AT_ONCE, 4 * widest))
        return solver(objective, loss.penalties(unary, pairwise), start, on_step)

    def _chains(
        self, X: Any, given: Mapping[Any, Any] | None = None, allowed: Mapping[Any, Any] | None = None
    ) -> Iterator[tuple[range, Chain]]:
        """The rows' distributions, a block at a time."""
        check_is_fitted(self, "potentials_")
        features = self._features(X, reset=False)
        masks: dict[int, Mask] = {}
        for name, labels in [*(allowed or {}).items(), *((name, [label]) for name, label in (given or {}).items())]:
            field = self._field(name)
            classes, wanted = self.classes_[field].tolist(), set(labels)
            if strangers := wanted.difference(classes):
                raise InputError(f"Field {name!r} has no label {strangers.pop()!r}.")
            t = self.order_.index(field)
            masks[t] = np.array([label in wanted for label in classes]) & masks.get(t, True)
        for block in row_blocks(n_rows := features[0].shape[0], sum(map(len, self.classes_))):
            yield range(n_rows)[block], self.potentials_.chain([x[block] for x in features]).restrict(masks)

    def check_settings(self) -> None:
        """Refuse a bad setting now, as `fit` would."""
        check_choices(self, penalty=list(PENALTIES), solver=["auto", "accelerated", "minibatch", "fobos"])
        check_numbers(self, c1="auto", c2="auto", tol=0, step=1, max_iter=1, passes=1)
        if self.solver == "minibatch" and self.penalty != "ridge":
            raise InputError('The solver "minibatch" takes only the penalty "ridge".')

    def _field(self, name: Any) -> int:
        if name not in self.fields_:
            raise InputError(f"There is no field {name!r}. The fields are {self.fields_}.")
        return self.fields_.index(name)

    def _by_field(self, along_chain: Sequence[Any]) -> list[Any]:
        return [along_chain[self.order_.index(field)] for field in range(len(self.fields_))]

    def _per_field(self, name: str) -> list[Any]:
        setting = getattr(self, name)
        if setting is None or isinstance(setting, Mapping):
            found = {self._field(field): value for field, value in (setting or {}).items()}
            return [found.get(field) for field in range(len(self.fields_))]
        if len(setting) != len(self.fields_):
            raise InputError(
                f"{name} has {len(setting)} entries, and needs one for each of {len(self.fields_)} fields."
            )
        return list(setting)

    def _classes(self, targets: Targets) -> list[NDArray[Any]]:
        found = []
        for field, labels in enumerate(self._per_field("classes")):
            if labels is None:
                labels = sorted_labels(targets.classes(field))
            if len(labels) == 0:
                raise InputError(f"Field {self.fields_[field]!r} has no known label with a weight above zero.")
            found.append(label_array(labels))
        return found

    def _features(self, X: Any, reset: bool) -> list[Matrix]:
        """One matrix per field, in chain order. A shared matrix stays one object."""
        if isinstance(X, list | tuple) and len(X) and np.ndim(X[0]) == 2:
            if len(X) != len(self.fields_):
                raise InputError(f"X has {len(X)} matrices, and needs one for each of {len(self.fields_)} fields.")
            features = [check_array(as_floats(X[field]), **FLOATS) for field in self.order_]
            check_consistent_length(*features)
        else:
            features = [validate_data(self, as_floats(X), reset=reset, **FLOATS)] * len(self.fields_)
        widths = self._by_field([x.shape[1] for x in features])
        if not reset and widths != (fitted := self._by_field([len(w) for w in self.potentials_.weights])):
            raise InputError(f"The fields have {widths} features, and were fitted with {fitted}.")
        dtype = np.result_type(*(x.dtype for x in features))
        distinct = {id(x): x for x in features}
        ready = {
            key: (sparse.csr_array(x) if sparse.issparse(x) else x).astype(dtype, copy=False)
            for key, x in distinct.items()
        }
        return [ready[id(x)] for x in features]

    def _label_vectors(self, dtype: Any) -> list[Matrix]:
        found = []
        for name, classes, vectors in zip(self.fields_, self.classes_, self._per_field("label_vectors"), strict=True):
            vectors = sparse.eye_array(len(classes)) if vectors is None else vectors
            vectors = check_array(vectors, accept_sparse="csr", dtype=dtype, input_name="label_vectors")
            if vectors.shape[0] != len(classes):
                raise InputError(f"Field {name!r} has {len(classes)} classes and {vectors.shape[0]} label vectors.")
            found.append(sparse.csr_array(vectors) if sparse.issparse(vectors) else vectors)
        return [found[field] for field in self.order_]

    def _priors(self, features: list[Matrix]) -> list[Floats | None]:
        given, found = self._per_field("prior"), []
        for field, x in zip(self.order_, features, strict=True):
            prior = None if given[field] is None else check_array(given[field], dtype=x.dtype, input_name="prior")
            if prior is not None and prior.shape != (shape := (x.shape[1], len(self.classes_[field]))):
                raise InputError(
                    f"The prior of field {self.fields_[field]!r} has shape {prior.shape}, and needs {shape}."
                )
            found.append(prior)
        return found
