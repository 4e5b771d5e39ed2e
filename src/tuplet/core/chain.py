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


class Expectations(NamedTuple):
    """log Z per row, and the gradient of Σ_i weight_i log Z_i with respect to the scores."""

    log_partition: Floats  # (n,)
    unary: list[Floats]  # (n, L_t): weight_i P(y_t | row i)
    pairwise: list[Floats]  # (L_t, L_{t+1}): Σ_i weight_i P(y_t, y_{t+1} | row i)


class Links(NamedTuple):
    """The pairwise tables as sums use them. Chains that share their tables can share these."""

    tables: list[Floats]  # exp(pairwise − maximum)
    peaks: list[float]  # those maxima

    @classmethod
    def of(cls, pairwise: Sequence[Floats]) -> "Links":
        peaks = [table.max() for table in pairwise]
        shifted = [table - peak for table, peak in zip(pairwise, peaks, strict=True)]
        return cls([np.exp(table, out=table) for table in shifted], list(map(float, peaks)))


class _Forward(NamedTuple):
    emitted: list[Floats]  # exp(unary − row maximum)
    tables: list[Floats]  # exp(pairwise − maximum)
    alphas: list[Floats]  # forward messages, each row summing to 1
    sums: list[Floats]  # what each was divided by
    log_partition: Floats
    lost: Ints  # rows whose mass is too small to trust


class Chain:
    """A distribution over tuples for each row. Scores are finite, or −∞ for a label that is ruled out."""

    def __init__(self, unary: Sequence[Floats], pairwise: Sequence[Floats], links: Links | None = None) -> None:
        expected = [(left.shape[1], right.shape[1]) for left, right in neighbours(unary)]
        if not unary or [table.shape for table in pairwise] != expected:
            raise ValueError(f"A chain needs one field or more, and pairwise tables of shapes {expected}.")
        self.unary = list(unary)
        self.pairwise = list(pairwise)
        self._links = links

    def __len__(self) -> int:
        return len(self.unary[0])

    def __repr__(self) -> str:
        sizes = " × ".join(f"{scores.shape[1]:,}" for scores in self.unary)
        return f"<Chain: {len(self):,} rows, {sizes} labels>"

    def restrict(self, allowed: Mapping[int, Mask]) -> "Chain":
        """The chain with some fields limited to the labels of a mask, of shape (L_t,) or (n, L_t)."""
        unary = list(self.unary)
        for field, mask in allowed.items():
            unary[field] = np.where(mask, unary[field], -np.inf)
            if np.isneginf(unary[field]).all(axis=1).any():
                raise ValueError(f"Field {field} is left with no allowed label.")
        return Chain(unary, self.pairwise, self._links)

    def narrowed(self, labels: Mapping[int, Ints]) -> "Chain":
        """The chain over only these labels of some fields. Its log Z, less this chain's, is their log-probability."""
        kept = [labels.get(t, slice(None)) for t in range(len(self.unary))]
        return Chain(
            [scores[:, at] for scores, at in zip(self.unary, kept, strict=True)],
            [table[left][:, right] for table, (left, right) in zip(self.pairwise, neighbours(kept), strict=True)],
        )

    def log_partition(self) -> Floats:
        """log Σ_y exp score(y), of shape (n,). Costs O(n T L²)."""
        forward = self._forward()
        if len(forward.lost) and self._dtype == np.float32:
            forward.log_partition[forward.lost] = self._in_float64(forward.lost).log_partition()
        else:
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
                counts.insert(0, alphas[t - 1].T @ message)
                counts[0] *= tables[t - 1]
            beta = message @ tables[t - 1].T
        alphas[0] *= beta
        totals = Expectations(log_partition, alphas, counts)
        if len(lost) and self._dtype == np.float32:
            self._add_in_float64(totals, lost, weights[lost])
        else:
            for row in lost:
                self._add_in_log_space(totals, row, weights[row])
        return totals

    def lifts(self, labels: Sequence[Ints], marginals: Sequence[Floats]) -> list[Floats]:
        """For each link, P(y_t, y_{t+1}) / P(y_t) P(y_{t+1}) among a few `labels` of each row, (n, m_t) for each field.

        Given y_{t+1}, later fields say nothing of y_t, so P(y_t | y_{t+1}) needs only the forward messages.
        """
        if not self.pairwise:
            return []
        tables, peaks = self._links or Links.of(self.pairwise)
        alphas = Chain(self.unary[:-1], self.pairwise[:-1], Links(tables[:-1], peaks[:-1]))._forward().alphas
        lifts = []
        for alpha, table, marginal, (left, right) in zip(alphas, tables, marginals, neighbours(labels), strict=False):
            joint = alpha[:, None, :] * table.T[right]  # (n, m_{t+1}, L_t), up to a factor for each y_{t+1}
            together = np.take_along_axis(joint, left[:, None, :], axis=2).astype(float)
            left_marginal = np.take_along_axis(marginal, left, axis=1)
            independent = joint.sum(axis=2, dtype=float)[:, :, None] * left_marginal[:, None, :]
            lift = np.divide(together, independent, out=np.ones_like(together), where=independent > 0)
            lifts.append(lift.transpose(0, 2, 1))
        return lifts

    def top_k(self, k: int) -> tuple[Ints, Floats]:
        """The k best tuples of each row, best first: labels (n, k, T) and scores (n, k).

        k is cut to the number of tuples. Where a row allows fewer, the rest score −∞.
        """
        from tuplet.core.decoding import best_tuples  # Numba is slow to import, and sums never need it

        return best_tuples(self.unary, self.pairwise, k)

    @property
    def _dtype(self) -> np.dtype:
        return np.result_type(*self.unary, *self.pairwise)

    def _forward(self) -> _Forward:
        dtype = self._dtype
        tables, peaks = self._links or Links.of(self.pairwise)
        log_partition = np.full(len(self), sum(peaks), dtype=float)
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

    def _in_float64(self, rows: Ints) -> "Chain":
        return Chain(
            [unary[rows].astype(float) for unary in self.unary], [table.astype(float) for table in self.pairwise]
        )

    def _add_in_float64(self, totals: Expectations, rows: Ints, weights: Floats) -> None:
        """Add rows whose mass underflowed in float32 to the totals.

        One large pairwise score can do that to every row, so they must not have to go one by one.
        """
        exact = self._in_float64(rows).expectations(weights, pairs=bool(totals.pairwise))
        totals.log_partition[rows] = exact.log_partition
        for total, marginals in zip(totals.unary, exact.unary, strict=True):
            total[rows] = marginals
        for total, counts in zip(totals.pairwise, exact.pairwise, strict=True):
            total += counts

    def _log_alphas(self, row: int) -> list[Floats]:
        alphas = [self.unary[0][row].astype(float)]
        for unary, table in zip(self.unary[1:], self.pairwise, strict=True):
            alphas.append(unary[row] + _log_sum(alphas[-1][:, None] + table))
        return alphas

    def _add_in_log_space(self, totals: Expectations, row: int, weight: float) -> None:
        """Add a row whose mass underflowed to the totals, by the slower recurrence on logarithms."""
        alphas = self._log_alphas(row)
        totals.log_partition[row] = log_z = _log_sum(alphas[-1])
        beta = np.zeros_like(alphas[-1])
        for t in reversed(range(len(alphas))):
            totals.unary[t][row] = weight * np.exp(alphas[t] + beta - log_z)
            if t:
                onward = self.pairwise[t - 1] + (self.unary[t][row] + beta)
                if totals.pairwise:
                    totals.pairwise[t - 1] += weight * np.exp(alphas[t - 1][:, None] + onward - log_z)
                beta = _log_sum(onward.T)


def _log_sum(scores: Floats) -> Floats:
    """log Σ exp over the first axis."""
    peak = scores.max(axis=0)
    return peak + np.log(np.exp(scores - peak).sum(axis=0))
