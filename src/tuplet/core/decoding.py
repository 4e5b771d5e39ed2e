"""The k best tuples of each row of a chain, in compiled loops.

One max-plus pass from the right gives each label the score of its best completion. A beam of width k ranked by
that is exact, since a prefix of a top-k tuple is a top-k prefix. This costs O(n T L (L + k)) at most, against
O(n T L² k) for a k-best Viterbi.
"""

from collections.abc import Sequence

import numpy as np

from tuplet.core.arrays import Floats, Ints
from tuplet.core.compiling import compiled

_BANDS = (0.4, 1)  # shares of the way from a row's highest bound down to its lowest entry


def best_tuples(unary: Sequence[Floats], pairwise: Sequence[Floats], k: int) -> tuple[Ints, Floats]:
    """Labels (n, k, T) and scores (n, k), best first, with k cut to the number of tuples."""
    dtype = np.result_type(*unary, *pairwise)
    unary = [np.ascontiguousarray(scores, dtype) for scores in unary]
    completions = _best_completions(unary, pairwise, dtype)

    # The beam starts as one empty prefix, which ends on a label 0 that is linked to the first field at no cost.
    n_rows, n_first_labels = unary[0].shape
    rows = np.arange(n_rows)[:, None]
    paths = np.zeros((n_rows, 1, 0), np.intp)
    totals = np.zeros((n_rows, 1), dtype)
    last_labels: Ints = np.zeros((n_rows, 1), np.intp)
    for t, links in enumerate([np.zeros((1, n_first_labels)), *pairwise]):
        table = np.ascontiguousarray(links, dtype)
        width = min(k, totals.shape[1] * table.shape[1])
        prefixes, labels = _extend_beam(totals, last_labels, table, completions[t], width)
        totals = totals[rows, prefixes] + table[last_labels[rows, prefixes], labels] + unary[t][rows, labels]
        paths = np.concatenate([paths[rows, prefixes], labels[:, :, None]], axis=2)
        last_labels = labels
    return paths, totals


def _best_completions(unary: Sequence[Floats], pairwise: Sequence[Floats], dtype: np.dtype) -> list[Floats]:
    """For each field, (n, L_t): the best score from a label to the end of the chain, the label's own included."""
    completions = [unary[-1]]
    for t in reversed(range(len(pairwise))):
        links = np.ascontiguousarray(pairwise[t].T, dtype)
        completions.insert(0, unary[t] + _max_plus(completions[0], links))
    return completions


def _max_plus(scores: Floats, links: Floats) -> Floats:
    """best[i, a] = max_j (scores[i, j] + links[j, a]).

    Label j can give no entry more than its *bound*: its score plus its largest link. So each row takes its labels
    in bands, the highest bounds first, and passes over all those whose bound is under the row's lowest entry.
    """
    rows = np.arange(len(scores))
    bounds = scores + links.max(axis=1)
    first = bounds.argmax(axis=1)
    best = links[first] + scores[rows, first, None]
    highest = bounds[rows, first]
    ceiling = highest
    for share in _BANDS:
        floor = highest - share * (highest - best.min(axis=1))
        _take_band(best, scores, links, bounds, floor, ceiling)
        ceiling = floor
    return best


@compiled(nogil=True)
def _take_band(best: Floats, scores: Floats, links: Floats, bounds: Floats, floor: Floats, ceiling: Floats) -> None:
    """Raise `best` by each row's labels whose bound is in the band. Four at a time share one pass over the row."""
    in_band = np.zeros(len(links) + 4, np.intp)
    for row in range(len(scores)):
        count = 0
        for j in range(len(links)):  # with no branch: a label outside the band is overwritten by the next
            in_band[count] = j
            count += (floor[row] <= bounds[row, j]) & (bounds[row, j] <= ceiling[row])
        for at in range(0, count, 4):  # what lies past the count is some other label, which does no harm
            a, b, c, d = in_band[at], in_band[at + 1], in_band[at + 2], in_band[at + 3]
            score_a, score_b, score_c, score_d = scores[row, a], scores[row, b], scores[row, c], scores[row, d]
            for label in range(links.shape[1]):
                left = max(score_a + links[a, label], score_b + links[b, label])
                right = max(score_c + links[c, label], score_d + links[d, label])
                best[row, label] = max(best[row, label], max(left, right))


@compiled(nogil=True)
def _extend_beam(totals: Floats, last_labels: Ints, table: Floats, completions: Floats, k: int) -> tuple[Ints, Ints]:
    """Each row's k best (prefix, next label), best first, by insertion. Of equals, the earlier stays ahead."""
    n_rows, n_prefixes = totals.shape
    prefixes = np.empty((n_rows, k), np.intp)
    labels = np.empty((n_rows, k), np.intp)
    beam = np.empty(k, totals.dtype)  # the scores of one row's best so far
    for row in range(n_rows):
        completion = completions[row]
        size = 0
        for prefix in range(n_prefixes):
            total = totals[row, prefix]
            links = table[last_labels[row, prefix]]
            can_enter = size < k
            for label in range(len(links)):  # this loop has no branch, and settles most prefixes
                can_enter |= total + links[label] + completion[label] > beam[k - 1]
            if not can_enter:
                continue
            for label in range(len(links)):
                score = total + links[label] + completion[label]
                if size < k or score > beam[k - 1]:
                    size = min(size + 1, k)
                    place = size - 1
                    while place > 0 and score > beam[place - 1]:
                        beam[place] = beam[place - 1]
                        prefixes[row, place] = prefixes[row, place - 1]
                        labels[row, place] = labels[row, place - 1]
                        place -= 1
                    beam[place] = score
                    prefixes[row, place] = prefix
                    labels[row, place] = label
    return prefixes, labels
