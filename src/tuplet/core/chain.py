"""Exact inference over chains of fields, for n rows at once.

A tuple y = (y_0, …, y_{T−1}) of row i scores

    Σ_t unary[t][i, y_t] + Σ_t pairwise[t][y_t, y_{t+1}]

with unary[t] of shape (n, L_t) and pairwise[t] of shape (L_t, L_{t+1}). All rows share the pairwise
tables, so sums over tuples are matrix products. Nothing here builds an (n, L, L) array.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise as neighbours
from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import Floats, Ints, Mask

_CACHED_ENTRIES = 1 << 16  # a block of scores this large stays in a core's own cache


class Expectations(NamedTuple):
    """log Z per row, and the gradient of Σ_i weight_i log Z_i with respect to the scores."""

    log_partition: Floats  # (n,)
    unary: list[Floats]  # (n, L_t): weight_i P(y_t | row i)
    pairwise: list[Floats]  # (L_t, L_{t+1}): Σ_i weight_i P(y_t, y_{t+1} | row i)


class _Forward(NamedTuple):
    emitted: list[Floats]  # exp(unary − row maximum)
    tables: list[Floats]  # exp(pairwise − maximum)
    alphas: list[Floats]  # forward messages, each row summing to 1
    sums: list[Floats]  # what each was divided by
    log_partition: Floats
    lost: Ints  # rows whose mass is too small to trust


class Chain:
    """A distribution over tuples for each row. Scores are finite, or −∞ for a label that is ruled out."""

    def __init__(self, unary: Sequence[Floats], pairwise: Sequence[Floats]) -> None:
        expected = [(left.shape[1], right.shape[1]) for left, right in neighbours(unary)]
        if not unary or [table.shape for table in pairwise] != expected:
            raise ValueError(f"A chain needs one field or more, and pairwise tables of shapes {expected}.")
        self.unary = list(unary)
        self.pairwise = list(pairwise)

    def __len__(self) -> int:
        return len(self.unary[0])

    def restrict(self, allowed: Mapping[int, Mask]) -> "Chain":
        """The chain with some fields limited to the labels of a mask, of shape (L_t,) or (n, L_t)."""
        unary = list(self.unary)
        for field, mask in allowed.items():
            unary[field] = np.where(mask, unary[field], -np.inf)
            if np.isneginf(unary[field]).all(axis=1).any():
                raise ValueError(f"Field {field} is left with no allowed label.")
        return Chain(unary, self.pairwise)

    def log_partition(self) -> Floats:
        """log Σ_y exp score(y), of shape (n,). Costs O(n T L²)."""
        forward = self._forward()
        for row in forward.lost:
            forward.log_partition[row] = _log_sum(self._log_alphas(row)[-1])
        return forward.log_partition

    def marginals(self) -> list[Floats]:
        """P(y_t | row) for each field, of shape (n, L_t)."""
        return self.expectations(np.ones(len(self)), pairs=False).unary

    def expectations(self, weights: Floats, *, pairs: bool = True) -> Expectations:
        """Weighted marginals by forward–backward: three matrix products per pairwise table."""
        emitted, tables, alphas, sums, log_partition, lost = self._forward()
        beta = weights.astype(alphas[0].dtype)[:, None]
        beta[lost] = 0
        counts: list[Floats] = []
        for t in reversed(range(1, len(alphas))):
            alphas[t] *= beta
            message = emitted[t]
            message *= beta
            message /= sums[t][:, None]
            if pairs:
                counts.insert(0, tables[t - 1] * (alphas[t - 1].T @ message))
            beta = message @ tables[t - 1].T
        alphas[0] *= beta
        found = Expectations(log_partition, alphas, counts)
        for row in lost:
            self._add_in_log_space(found, row, weights[row])
        return found

    def top_k(self, k: int) -> tuple[Ints, Floats]:
        """The k best tuples of each row, best first: labels (n, k, T) and scores (n, k).

        k is cut to the number of tuples. Where a row allows fewer, the rest score −∞.

        One max-plus pass from the right gives each label the score of its best completion. A beam
        of width k ranked by that is exact, since a prefix of a top-k tuple is a top-k prefix. This
        costs O(n T L (L + k)), against O(n T L² k) for a k-best Viterbi.
        """
        ahead = [self.unary[-1]]
        for unary, table in zip(self.unary[-2::-1], self.pairwise[::-1], strict=True):
            ahead.insert(0, unary + _max_plus(ahead[0], table))
        rows = np.arange(len(self))[:, None]
        paths = np.zeros((len(self), 1, 0), dtype=np.intp)
        scores = np.zeros((len(self), 1), dtype=ahead[0].dtype)
        for t, unary in enumerate(self.unary):
            stepped = scores[:, :, None] + (
                self.pairwise[t - 1][paths[:, :, -1]] if t else np.zeros_like(unary[:, None])
            )
            ranked = (stepped + ahead[t][:, None]).reshape(len(self), stepped.shape[1] * unary.shape[1])
            prefix, label = np.divmod(_largest(ranked, k), unary.shape[1])
            scores = stepped[rows, prefix, label] + unary[rows, label]
            paths = np.concatenate([paths[rows, prefix], label[:, :, None]], axis=2)
        return paths, scores

    def _forward(self) -> _Forward:
        dtype = np.result_type(*self.unary, *self.pairwise)
        tables = [np.exp(table - table.max()) for table in self.pairwise]
        log_partition = np.full(len(self), sum(float(table.max()) for table in self.pairwise), dtype=float)
        shrinkage = np.zeros(len(self))
        # Every factor is at most 1, so whatever underflowed is negligible beside a mass above this.
        floor = np.sqrt(np.finfo(dtype).tiny)
        emitted, sums = [], []
        alphas: list[Floats] = []
        for t, unary in enumerate(self.unary):
            peak = unary.max(axis=1)
            scaled = np.subtract(unary, peak[:, None], dtype=dtype)
            emitted.append(np.exp(scaled, out=scaled))
            alpha = scaled
            if t:
                alpha = alphas[-1] @ tables[t - 1]
                alpha *= scaled
            total = np.maximum(alpha.sum(axis=1), floor)
            alpha /= total[:, None]
            alphas.append(alpha)
            sums.append(total)
            log_total = np.log(total, dtype=float)
            log_partition += log_total + peak
            shrinkage += np.minimum(log_total, 0)
        lost = np.flatnonzero(shrinkage < np.log(float(floor)) + 1)
        return _Forward(emitted, tables, alphas, sums, log_partition, lost)

    def _log_alphas(self, row: int) -> list[Floats]:
        alphas = [self.unary[0][row].astype(float)]
        for unary, table in zip(self.unary[1:], self.pairwise, strict=True):
            alphas.append(unary[row] + _log_sum(alphas[-1][:, None] + table))
        return alphas

    def _add_in_log_space(self, found: Expectations, row: int, weight: float) -> None:
        alphas = self._log_alphas(row)
        found.log_partition[row] = log_z = _log_sum(alphas[-1])
        beta = np.zeros_like(alphas[-1])
        for t in reversed(range(len(alphas))):
            found.unary[t][row] = weight * np.exp(alphas[t] + beta - log_z)
            if t:
                onward = self.pairwise[t - 1] + (self.unary[t][row] + beta)
                if found.pairwise:
                    found.pairwise[t - 1] += weight * np.exp(alphas[t - 1][:, None] + onward - log_z)
                beta = _log_sum(onward.T)


def _log_sum(scores: Floats) -> Floats:
    """log Σ exp over the first axis."""
    peak = scores.max(axis=0)
    return peak + np.log(np.exp(scores - peak).sum(axis=0))


def _max_plus(scores: Floats, table: Floats) -> Floats:
    """max_j (table[a, j] + scores[i, j]), of shape (n, L_a)."""
    best = np.full((len(scores), len(table)), -np.inf, dtype=np.result_type(scores, table))
    columns = np.ascontiguousarray(table.T)
    size = max(1, _CACHED_ENTRIES // len(table))
    for start in range(0, len(scores), size):
        block, out = scores[start : start + size], best[start : start + size]
        for j, column in enumerate(columns):
            np.maximum(out, block[:, j, None] + column, out=out)
    return best


def _largest(scores: Floats, k: int) -> Ints:
    """Columns of each row's k largest scores, largest first."""
    k = min(k, scores.shape[1])
    columns = np.sort(np.argpartition(-scores, k - 1, axis=1)[:, :k], axis=1)
    order = np.argsort(-np.take_along_axis(scores, columns, axis=1), axis=1, kind="stable")
    return np.take_along_axis(columns, order, axis=1)
