"""The k best tuples of each row of a chain, in compiled loops.

One max-plus pass from the right gives each label the score of its best completion. A beam of width k ranked by
that is exact, since a prefix of a top-k tuple is a top-k prefix. This costs O(n T L (L + k)) at most, against
O(n T L² k) for a k-best Viterbi.
"""

from collections.abc import Sequence

import numpy as np

from tuplet.core.arrays import Floats, Ints
from tuplet.core.compiling import compiled

_BANDS = (0.4, 1)  # shares of the way from a row's best hope down to its lowest entry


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


def _max_plus(scores: Floats, columns: Floats) -> Floats:
    """max_j (scores[i, j] + columns[j, a]), of shape (n, L_a).

    A label j cannot raise any entry if its *hope*, its score plus its largest link, is under the row's lowest entry.
    So each row takes its most hopeful labels first, in bands, and most of the rest are passed over.
    """
    hopes = scores + columns.max(axis=1)
    first, rows = hopes.argmax(axis=1), np.arange(len(scores))
    best = columns[first] + scores[rows, first, None]
    done = top = hopes[rows, first]
    for share in _BANDS:
        least = top - share * (top - best.min(axis=1))
        _raise(best, scores, columns, hopes, least, done)
        done = least
    return best


@compiled(nogil=True)
def _raise(best: Floats, scores: Floats, columns: Floats, hopes: Floats, least: Floats, most: Floats) -> None:
    """Take into `best` each row's labels whose hope is between these. Four at a time share one pass over the row."""
    taken = np.zeros(len(columns) + 4, np.intp)
    for row in range(len(scores)):
        count = 0
        for j in range(len(columns)):
            taken[count] = j
            count += (least[row] <= hopes[row, j]) & (hopes[row, j] <= most[row])
        for at in range(0, count, 4):  # what lies past the count is some other label, which does no harm
            a, b, c, d = taken[at], taken[at + 1], taken[at + 2], taken[at + 3]
            sa, sb, sc, sd = scores[row, a], scores[row, b], scores[row, c], scores[row, d]
            for label in range(columns.shape[1]):
                left = max(sa + columns[a, label], sb + columns[b, label])
                right = max(sc + columns[c, label], sd + columns[d, label])
                best[row, label] = max(best[row, label], max(left, right))


@compiled(nogil=True)
def _extend(totals: Floats, last: Ints, table: Floats, onward: Floats, k: int) -> tuple[Ints, Ints]:
    """Each row's k best (prefix, next label), best first, by insertion. Of equals, the earlier stays ahead."""
    prefixes, labels = np.empty((len(totals), k), np.intp), np.empty((len(totals), k), np.intp)
    ranked = np.empty(k, totals.dtype)
    for row in range(len(totals)):
        held = 0
        for prefix in range(totals.shape[1]):
            total, links, ahead, hopeful = totals[row, prefix], table[last[row, prefix]], onward[row], held < k
            for label in range(len(links)):  # this loop has no branch, and settles most prefixes
                hopeful |= total + links[label] + ahead[label] > ranked[k - 1]
            for label in range(len(links) * hopeful):
                score = total + links[label] + ahead[label]
                if held < k or score > ranked[k - 1]:
                    held = min(held + 1, k)
                    place = held - 1
                    while place and score > ranked[place - 1]:
                        ranked[place] = ranked[place - 1]
                        prefixes[row, place], labels[row, place] = prefixes[row, place - 1], labels[row, place - 1]
                        place -= 1
                    ranked[place], prefixes[row, place], labels[row, place] = score, prefix, label
    return prefixes, labels
