"""The log-likelihood of weighted, partly known tuples under a chain, and its gradient in the scores.

    −Σ_k weight_k [ log Σ_{y agrees with tuple k} exp score(row_k, y) − log Z(row_k) ]

A row's tuples share one log Z. What a tuple knows is linear in the scores. Each run of unknown fields
is a short chain of its own, between the known labels at its ends, so one unknown field costs O(L).
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, spread
from tuplet.core.chain import Chain

UNKNOWN = -1


@dataclass(frozen=True)
class Tuples:
    """m observed tuples, in the order of their rows, with their fields in chain order."""

    rows: Ints  # (m,) the row that each belongs to
    labels: Ints  # (m, T), or UNKNOWN
    weights: Floats  # (m,)

    def of_rows(self, kept: Ints) -> "Tuples":
        """The tuples of the kept rows, which are numbered afresh."""
        firsts = np.searchsorted(self.rows, kept)
        sizes = np.searchsorted(self.rows, kept, side="right") - firsts
        mine = spread(firsts, sizes)
        return Tuples(np.repeat(np.arange(len(kept)), sizes), self.labels[mine], self.weights[mine])

    def counts(self, field: int, n_labels: int) -> Floats:
        """The total weight of each label of `field`."""
        known = self.labels[:, field] != UNKNOWN
        return np.bincount(self.labels[known, field], self.weights[known], n_labels)

    def pair_counts(self, field: int, shape: tuple[int, ...]) -> Floats:
        """The total weight of each pair of labels of `field` and the next."""
        pairs = _Counts(self.labels[:, field], self.labels[:, field + 1], self.weights)
        counts = np.zeros(shape, np.float32)
        counts[pairs.at] = pairs.weights
        return counts


class _Counts:
    """The summed weights of known (index, index) pairs, each pair once."""

    def __init__(self, first: Ints, second: Ints, weights: Floats) -> None:
        known = (first != UNKNOWN) & (second != UNKNOWN)
        pairs, inverse = np.unique(first[known].astype(np.int64) << 32 | second[known], return_inverse=True)
        self.at = pairs >> 32, pairs & 0xFFFFFFFF
        self.weights = np.bincount(inverse, weights[known], len(pairs))


class _Gap:
    """The tuples whose fields start to stop − 1 are unknown, with a known field or the end on each side."""

    def __init__(self, tuples: Tuples, start: int, stop: int) -> None:
        known = np.pad(tuples.labels != UNKNOWN, ((0, 0), (1, 1)), constant_values=True)
        mine = known[:, start] & known[:, stop + 1] & ~known[:, start + 1 : stop + 1].any(axis=1)
        self.start, self.stop = start, stop
        self.rows, self.labels, self.weights = tuples.rows[mine], tuples.labels[mine], tuples.weights[mine]

    def inner(self, chain: Chain) -> Chain:
        unary = [scores[self.rows] for scores in chain.unary[self.start : self.stop]]
        if self.start > 0:
            unary[0] += chain.pairwise[self.start - 1][self.labels[:, self.start - 1]]
        if self.stop < len(chain.unary):
            unary[-1] += chain.pairwise[self.stop - 1].T[self.labels[:, self.stop]]
        return Chain(unary, chain.pairwise[self.start : self.stop - 1])

    def subtract(self, chain: Chain, unary: list[Floats], pairwise: list[Floats]) -> float:
        """Take the gap's expected counts from the gradients, and return its weighted log mass."""
        found = self.inner(chain).expectations(self.weights)
        for gradient, counts in zip(unary[self.start :], found.unary, strict=False):
            _subtract_rows(gradient, self.rows, counts)
        for gradient, counts in zip(pairwise[self.start :], found.pairwise, strict=False):
            gradient -= counts
        if self.start > 0:
            _subtract_rows(pairwise[self.start - 1], self.labels[:, self.start - 1], found.unary[0])
        if self.stop < len(unary):
            _subtract_rows(pairwise[self.stop - 1].T, self.labels[:, self.stop], found.unary[-1])
        return float(self.weights @ found.log_partition)


def _subtract_rows(target: Floats, rows: Ints, values: Floats) -> None:
    """np.subtract.at(target, rows, values), as a sparse product, which is many times quicker."""
    distinct, inverse = np.unique(rows, return_inverse=True)
    gather = sparse.csr_array((np.ones(len(rows), values.dtype), (inverse, np.arange(len(rows)))))
    target[distinct] -= gather @ values


class Likelihood:
    """The negative log-likelihood of `tuples`, as a function of a chain over `n_rows` rows."""

    def __init__(self, tuples: Tuples, n_rows: int) -> None:
        fields = list(tuples.labels.T)
        self.row_weights = np.bincount(tuples.rows, tuples.weights, n_rows)
        self._counts = [_Counts(tuples.rows, labels, tuples.weights) for labels in fields]
        self._counts += [_Counts(fields[t - 1], fields[t], tuples.weights) for t in range(1, len(fields))]
        gaps = (_Gap(tuples, start, stop) for start, stop in combinations(range(len(fields) + 1), 2))
        self._gaps = [gap for gap in gaps if len(gap.rows)]

    def value(self, chain: Chain) -> float:
        unknown = sum(gap.weights @ gap.inner(chain).log_partition() for gap in self._gaps)
        return float(self.row_weights @ chain.log_partition() - self._known(chain) - unknown)

    def value_and_gradient(self, chain: Chain) -> tuple[float, list[Floats], list[Floats]]:
        """The value, and its gradients in the unary and in the pairwise scores."""
        log_partition, unary, pairwise = chain.expectations(self.row_weights)
        for gradient, counts in zip(unary + pairwise, self._counts, strict=True):
            gradient[counts.at] -= counts.weights
        unknown = sum(gap.subtract(chain, unary, pairwise) for gap in self._gaps)
        return float(self.row_weights @ log_partition - self._known(chain) - unknown), unary, pairwise

    def _known(self, chain: Chain) -> float:
        tables = zip(chain.unary + chain.pairwise, self._counts, strict=True)
        return sum(float(counts.weights @ scores[counts.at]) for scores, counts in tables)
