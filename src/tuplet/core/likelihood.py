"""The log-likelihood of weighted, partly known tuples under a chain, and its gradient in the scores.

    −Σ_k weight_k [ log Σ_{y agrees with tuple k} exp score(row_k, y) − log Z(row_k) ]

A row's tuples share one log Z. What a tuple knows is linear in the scores. Each run of unknown fields
is a short chain of its own, between the known labels at its ends, so one unknown field costs O(L).
"""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, run_numbers, spread
from tuplet.core.chain import Chain

UNKNOWN = -1


class Evaluation(NamedTuple):
    """A loss, and its gradients in a chain's scores."""

    value: float
    unary: list[Floats]  # (n, L_t)
    pairwise: list[Floats]  # (L_t, L_{t+1})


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
        positions = spread(firsts, sizes)
        return Tuples(run_numbers(sizes), self.labels[positions], self.weights[positions])

    def counts(self, field: int, n_labels: int) -> Floats:
        """The total weight of each label of `field`."""
        known = self.labels[:, field] != UNKNOWN
        return np.bincount(self.labels[known, field], self.weights[known], n_labels)

    def pair_counts(self, field: int, shape: tuple[int, ...]) -> Floats:
        """The total weight of each pair of labels of `field` and the next."""
        pairs = _Counts(self.labels[:, field], self.labels[:, field + 1], self.weights)
        counts = np.zeros(shape, np.float32)
        counts[pairs.indices] = pairs.weights
        return counts


class _Counts:
    """The nonzero entries of a table of counts: each known (first, second) once, with its summed weight."""

    def __init__(self, first: Ints, second: Ints, weights: Floats) -> None:
        known = (first != UNKNOWN) & (second != UNKNOWN)
        keys = (first[known].astype(np.int64) << 32) | second[known]  # one number sorts faster than a pair
        distinct, inverse = np.unique(keys, return_inverse=True)
        self.indices = (distinct >> 32, distinct & 0xFFFFFFFF)
        self.weights = np.bincount(inverse, weights[known], len(distinct))


class _Gap:
    """The tuples whose fields start to stop − 1 are unknown, with a known field or the end on each side."""

    def __init__(self, tuples: Tuples, start: int, stop: int) -> None:
        known = tuples.labels != UNKNOWN
        has_gap = ~known[:, start:stop].any(axis=1)
        if start > 0:
            has_gap &= known[:, start - 1]
        if stop < known.shape[1]:
            has_gap &= known[:, stop]
        self.start = start
        self.stop = stop
        self.rows = tuples.rows[has_gap]
        self.labels = tuples.labels[has_gap]
        self.weights = tuples.weights[has_gap]

    def subchain(self, chain: Chain) -> Chain:
        """For each tuple, the chain over the gap's fields, given the known labels at its ends."""
        unary = [scores[self.rows] for scores in chain.unary[self.start : self.stop]]
        if self.start > 0:
            unary[0] += chain.pairwise[self.start - 1][self.labels[:, self.start - 1]]
        if self.stop < len(chain.unary):
            unary[-1] += chain.pairwise[self.stop - 1].T[self.labels[:, self.stop]]
        return Chain(unary, chain.pairwise[self.start : self.stop - 1])

    def subtract_expectations(self, chain: Chain, unary: list[Floats], pairwise: list[Floats]) -> float:
        """Take the gap's expected counts from these gradients, and return its weighted log mass."""
        expected = self.subchain(chain).expectations(self.weights)
        for t, counts in enumerate(expected.unary, self.start):
            _subtract_rows(unary[t], self.rows, counts)
        for t, counts in enumerate(expected.pairwise, self.start):
            pairwise[t] -= counts
        if self.start > 0:
            _subtract_rows(pairwise[self.start - 1], self.labels[:, self.start - 1], expected.unary[0])
        if self.stop < len(unary):
            _subtract_rows(pairwise[self.stop - 1].T, self.labels[:, self.stop], expected.unary[-1])
        return float(self.weights @ expected.log_partition)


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
        # One for each of the chain's unary tables, and then one for each of its pairwise tables
        self._counts = [_Counts(tuples.rows, labels, tuples.weights) for labels in fields]
        self._counts += [_Counts(fields[t - 1], fields[t], tuples.weights) for t in range(1, len(fields))]
        gaps = (_Gap(tuples, start, stop) for start, stop in combinations(range(len(fields) + 1), 2))
        self._gaps = [gap for gap in gaps if len(gap.rows)]

    def value(self, chain: Chain) -> float:
        gap_mass = sum(gap.weights @ gap.subchain(chain).log_partition() for gap in self._gaps)
        return float(self.row_weights @ chain.log_partition() - self._known_score(chain) - gap_mass)

    def value_and_gradient(self, chain: Chain) -> Evaluation:
        """The gradient is the counts that the chain expects, less those that it expects given what is known."""
        log_partition, unary, pairwise = chain.expectations(self.row_weights)
        for gradient, counts in zip(unary + pairwise, self._counts, strict=True):
            gradient[counts.indices] -= counts.weights
        gap_masses = [gap.subtract_expectations(chain, unary, pairwise) for gap in self._gaps]
        value = self.row_weights @ log_partition - self._known_score(chain) - sum(gap_masses)
        return Evaluation(float(value), unary, pairwise)

    def _known_score(self, chain: Chain) -> float:
        """The weighted score of the known labels, and of the links between them."""
        tables = zip(chain.unary + chain.pairwise, self._counts, strict=True)
        return sum(float(counts.weights @ scores[counts.indices]) for scores, counts in tables)
