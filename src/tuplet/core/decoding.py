"""The k best tuples of each row of a chain, in compiled loops.

One max-plus pass from the right gives each label the score of its best completion. A beam of width k ranked by
that is exact, since a prefix of a top-k tuple is a top-k prefix. This costs O(n T L (L + k)), against O(n T L² k)
for a k-best Viterbi.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from tuplet.core.arrays import Floats, Ints

_TILE = 16  # rows that share one reading of a table


def best_tuples(unary: Sequence[Floats], pairwise: Sequence[Floats], k: int) -> tuple[Ints, Floats]:
    dtype = np.result_type(*unary, *pairwise)
    unary = [np.ascontiguousarray(scores, dtype) for scores in unary]
    ahead = [unary[-1]]
    for scores, table in zip(unary[-2::-1], pairwise[::-1], strict=True):
        ahead.insert(0, scores + _max_plus(ahead[0], np.ascontiguousarray(table.T, dtype)))
    rows = np.arange(len(unary[0]))[:, None]
    paths, totals = np.zeros((len(rows), 1, 0), np.intp), np.zeros((len(rows), 1), dtype)
    last = np.zeros((len(rows), 1), np.intp)
    for scores, onward, table in zip(unary, ahead, [np.zeros((1, unary[0].shape[1])), *pairwise], strict=True):
        table = np.ascontiguousarray(table, dtype)
        prefix, label = _extend(totals, last, table, onward, min(k, last.shape[1] * table.shape[1]))
        totals = totals[rows, prefix] + table[last[rows, prefix], label] + scores[rows, label]
        paths, last = np.concatenate([paths[rows, prefix], label[:, :, None]], axis=2), label
    return paths, totals


@njit(cache=True, nogil=True)
def _max_plus(scores: Floats, columns: Floats) -> Floats:
    """max_j (scores[i, j] + columns[j, a]), of shape (n, L_a)."""
    best = np.full((len(scores), columns.shape[1]), -np.inf, scores.dtype)
    for first in range(0, len(scores), _TILE):
        for j in range(len(columns)):
            for row in range(first, min(first + _TILE, len(scores))):
                score = scores[row, j]
                for label in range(columns.shape[1]):
                    through = score + columns[j, label]
                    best[row, label] = through if through > best[row, label] else best[row, label]
    return best


@njit(cache=True, nogil=True)
def _extend(totals: Floats, last: Ints, table: Floats, onward: Floats, k: int) -> tuple[Ints, Ints]:
    """Each row's k best (prefix, next label), best first, by insertion. Of equals, the earlier stays ahead."""
    prefixes, labels = np.empty((len(totals), k), np.intp), np.empty((len(totals), k), np.intp)
    ranked = np.empty(k, totals.dtype)
    for row in range(len(totals)):
        held = 0
        for prefix in range(totals.shape[1]):
            for label in range(table.shape[1]):
                score = totals[row, prefix] + table[last[row, prefix], label] + onward[row, label]
                if held < k or score > ranked[k - 1]:
                    held = min(held + 1, k)
                    place = held - 1
                    while place and score > ranked[place - 1]:
                        ranked[place] = ranked[place - 1]
                        prefixes[row, place], labels[row, place] = prefixes[row, place - 1], labels[row, place - 1]
                        place -= 1
                    ranked[place], prefixes[row, place], labels[row, place] = score, prefix, label
    return prefixes, labels
