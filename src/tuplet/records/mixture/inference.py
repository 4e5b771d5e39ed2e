"""The word mixture's E-step: which records each line takes, and which of their slots gave each word.

A line takes a set A of its candidates. With c the class of the word before,

    p(word | A) = (background(word) + Σ_{A's parts} weight(role, c) p(word | slot)) / (1 + Σ_{A's parts} weight)

so a second record helps only where it predicts what the first does not. The prior on the sets of a scenario's
n lines is a factor for each line's number of records, times one for each record: by its class it is silent, or
described in one line, or free to be described in each with chance min(½, 2/n). Subsets of a shortlist are
enumerated for each line, and the lines settle their competition by belief propagation. A line that takes half of its
shortlist gets another, given what it has taken, and so on: it may take any number of records.
"""

from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import Floats, Ints
from tuplet.core.compiling import compiled
from tuplet.records.corpus import Layout
from tuplet.records.mixture.slots import Emitters, cell

SILENT, ONCE, FREE = range(3)
_SWEEPS = 4
_NEGLIGIBLE = 1e-3  # a subset's posterior
_compiled = compiled(nogil=True, fastmath={"reassoc", "contract", "arcp"})


class Tokens(NamedTuple):
    background: Floats
    contexts: Ints


class Candidates(NamedTuple):
    classes: Ints  # by candidate
    value_starts: Ints  # by record
    values: Ints  # a record's distinct values, sorted


class Parameters(NamedTuple):
    chances: Floats  # by cell: p(word | slot)
    leftovers: Floats  # by slot: the share that it leaves to the background
    weights: Floats  # (contexts, roles)
    mentions: Floats  # (classes, 3): SILENT, ONCE, FREE
    sizes: Floats  # the factor for a line that takes 0, 1, … records
    nesting: float  # the factor for two records in one line, when one's values are all among the other's
    overflows: bool  # whether a line may get further shortlists


class Counts(NamedTuple):
    """Expected counts, from which the next parameters follow."""

    cells: Floats
    credits: Floats  # (contexts, roles): words given
    exposures: Floats  # (contexts, roles): words that would be given for each unit of weight
    mentions: Floats
    sizes: Floats
    prior_sizes: Floats  # the sizes that the records' own factors would give


@_compiled
def expect(
    scenarios: Ints,
    layout: Layout,
    emitters: Emitters,
    tokens: Tokens,
    candidates: Candidates,
    parameters: Parameters,
    odds: Floats,
    listen: bool,
    counts: Counts,
    described: Floats,
    support: Floats,
) -> None:
    """Add to `counts`, and fill `described` by link and `support` by line.

    `odds` multiply each link's prior. Unless `listen`, the words have no say in which sets are taken.
    A record counts as described only if it gives at least one word. A line's support is the log of its
    mean likelihood under one candidate, over the background's.
    """
    for scenario in scenarios:
        first, last = layout.candidate_starts[scenario], layout.candidate_starts[scenario + 1]
        lines = np.arange(layout.line_starts[scenario], layout.line_starts[scenario + 1])
        if first == last or len(lines) == 0:
            continue
        records, classes = layout.records[first:last], candidates.classes[first:last]
        bounds = layout.token_starts[lines[0] : lines[-1] + 2]
        free = min(0.5, 2 / len(lines))
        mentions = parameters.mentions[classes]
        rates = mentions[:, ONCE] / len(lines) + mentions[:, FREE] * free
        k = min(len(parameters.sizes) - 1, len(records))

        shortlists, beliefs = np.empty((len(lines), k), np.int64), np.empty((len(lines), 1 << k))
        gains, costs = np.empty((bounds[-1] - bounds[0], k)), np.empty((bounds[-1] - bounds[0], k))
        for i, line in enumerate(lines):
            gain, cost = strengths(bounds[i], bounds[i + 1], records, layout, emitters, tokens, parameters)
            alone = _log_ratios(gain, cost)
            support[line] = alone.max() + np.log((rates * np.exp(alone - alone.max())).sum() / rates.sum())
            mine = odds[layout.link_starts[line] : layout.link_starts[line + 1]]
            shortlists[i] = short = np.argsort(-np.log(rates * mine) - listen * alone)[:k]
            span = slice(bounds[i] - bounds[0], bounds[i + 1] - bounds[0])
            gains[span], costs[span] = gain[:, short], cost[:, short]
            likelihoods = _likelihoods(gains[span], costs[span]) if listen else np.ones(1 << k)
            prior = _line_prior(mine[short], records[short], candidates, parameters.sizes, parameters.nesting)
            beliefs[i] = likelihoods * prior
        _compete(beliefs, shortlists, mentions, free)

        used = np.zeros((len(lines), len(records)))
        for i, line in enumerate(lines):
            span, short = slice(bounds[i] - bounds[0], bounds[i + 1] - bounds[0]), shortlists[i]
            gave, exposed, chance = _responsibilities(beliefs[i], gains[span], costs[span], counts.sizes)
            used[i][short] = chance
            _count_words(bounds[i], records[short], gave, exposed, layout, emitters, tokens, parameters, counts)
            links = slice(layout.link_starts[line], layout.link_starts[line + 1])
            if listen and parameters.overflows and chance.sum() > k / 2:
                prior_odds = odds[links] * rates / (1 - rates)
                _overflow(line, records, short, prior_odds, used[i], layout, emitters, tokens, parameters, counts)
            described[links] = used[i]
        _count_mentions(used, classes, mentions, free, counts.mentions)
        counts.prior_sizes[:] += len(lines) * _how_many(rates, len(counts.sizes))


@_compiled
def _overflow(
    line: int,
    records: Ints,
    shortlist: Ints,
    odds: Floats,
    used: Floats,
    layout: Layout,
    emitters: Emitters,
    tokens: Tokens,
    parameters: Parameters,
    counts: Counts,
) -> None:
    """Fill `used` beyond a line's first shortlist. What it has taken so far joins the background."""
    start, stop = layout.token_starts[line], layout.token_starts[line + 1]
    gain, cost = strengths(start, stop, records, layout, emitters, tokens, parameters)
    waiting = np.ones(len(records), np.bool_)
    waiting[shortlist] = False
    while waiting.any():
        numerators = 1 + (gain * used).sum(axis=1).reshape(-1, 1)
        denominators = 1 + (cost * used).sum(axis=1).reshape(-1, 1)
        rest = np.flatnonzero(waiting)
        alone = _log_ratios(gain[:, rest] / numerators, cost[:, rest] / denominators)
        short = rest[np.argsort(-np.log(odds[rest]) - alone)[: len(shortlist)]]
        gains, costs = gain[:, short] / numerators, cost[:, short] / denominators
        posterior = _likelihoods(gains, costs) * _products(odds[short])
        gave, exposed, chance = _responsibilities(posterior / posterior.sum(), gains, costs, np.zeros(1))
        gave, exposed = gave / numerators, exposed / denominators
        _count_words(start, records[short], gave, exposed, layout, emitters, tokens, parameters, counts)
        used[short], waiting[short] = chance, False
        if chance.sum() <= len(shortlist) / 2:
            return


@_compiled
def strengths(
    start: int, stop: int, records: Ints, layout: Layout, emitters: Emitters, tokens: Tokens, parameters: Parameters
) -> tuple[Floats, Floats]:
    """(tokens, records): what each adds to the numerator, in units of the background, and to the denominator."""
    part_starts, slots, roles, values, shares, keys, cells = emitters
    chances, leftovers, weights = parameters.chances, parameters.leftovers, parameters.weights
    gain, cost = np.empty((stop - start, len(records))), np.empty((stop - start, len(records)))
    for token in range(start, stop):
        word, said, context = layout.words[token], layout.numbers[token], tokens.contexts[token]
        rarity = 1 / tokens.background[token]
        for place, record in enumerate(records):
            up = down = 0.0
            for part in range(part_starts[record], part_starts[record + 1]):
                slot, weight = slots[part], shares[part] * weights[context, roles[part]]
                up += weight * (leftovers[slot] + rarity * chances[cell(keys, cells, word, said, slot, values[part])])
                down += weight
            gain[token - start, place], cost[token - start, place] = up, down
    return gain, cost


@_compiled
def _log_ratios(gain: Floats, cost: Floats) -> Floats:
    """By column, the log-likelihood of the line over the background's. One log serves eight words."""
    total, product = np.zeros(gain.shape[1]), np.ones(gain.shape[1])
    for token in range(len(gain)):
        for column in range(gain.shape[1]):
            product[column] *= (1 + gain[token, column]) / (1 + cost[token, column])
        if token % 8 == 7:
            total += np.log(product)
            product[:] = 1
    return total + np.log(product)


@_compiled
def _likelihoods(gain: Floats, cost: Floats) -> Floats:
    """The line's likelihood under each subset, as bits, scaled so that the best is 1."""
    ups, downs = np.zeros((len(gain), 1 << gain.shape[1])), np.zeros((len(gain), 1 << gain.shape[1]))
    for token in range(len(gain)):
        for j in range(gain.shape[1]):
            for subset in range(1 << j):
                ups[token, subset + (1 << j)] = ups[token, subset] + gain[token, j]
                downs[token, subset + (1 << j)] = downs[token, subset] + cost[token, j]
    logs = _log_ratios(ups, downs)
    return np.exp(np.maximum(logs - logs.max(), -300))


@_compiled
def _products(factors: Floats) -> Floats:
    """For each subset, the product of its members' factors."""
    found = np.ones(1 << len(factors))
    for j, factor in enumerate(factors):
        for subset in range(1 << j):
            found[subset + (1 << j)] = found[subset] * factor
    return found


@_compiled
def _line_prior(odds: Floats, records: Ints, candidates: Candidates, sizes: Floats, nesting: float) -> Floats:
    """For each subset, its records' odds, the factor for its size, and `nesting` for each record nested with another.

    Words alone would hardly tell a kick from the pass that it is part of.
    """
    prior, size = _products(odds), np.zeros(1 << len(records), np.int64)
    factors = np.ones(len(prior))
    for j, record in enumerate(records):
        nested = 0
        for i in range(j):
            nested |= _are_nested(record, records[i], candidates) << i
        for subset in range(1 << j):
            size[subset + (1 << j)] = size[subset] + 1
            factors[subset + (1 << j)] = factors[subset] * (nesting if subset & nested else 1.0)
    return prior * factors * sizes[size]


@_compiled
def _are_nested(first: int, second: int, candidates: Candidates) -> int:
    """1 if one record's values are all among the other's."""
    _, starts, values = candidates
    a, b, common = starts[first], starts[second], 0
    while a < starts[first + 1] and b < starts[second + 1]:
        common += values[a] == values[b]
        a, b = a + (values[a] <= values[b]), b + (values[b] <= values[a])
    return int(common == min(starts[first + 1] - starts[first], starts[second + 1] - starts[second]))


@_compiled
def _compete(beliefs: Floats, shortlists: Ints, mentions: Floats, free: float) -> None:
    """Turn each line's own factors into its posterior, in place, given what the other lines claim."""
    n, k = shortlists.shape
    own, claims = beliefs.copy(), np.ones((n, k))  # a claim is a line's likelihood ratio for taking a record
    total, log_free = np.empty(len(mentions)), np.empty(len(mentions))
    odds = np.empty(k)
    for _ in range(1 if n == 1 else _SWEEPS):
        total[:], log_free[:] = 0, 0
        for i in range(n):
            for j, record in enumerate(shortlists[i]):
                total[record] += claims[i, j]
                log_free[record] += np.log(1 - free + free * claims[i, j])
        unlisted = np.full(len(mentions), n)
        for record in shortlists.ravel():
            unlisted[record] -= 1
        for i in range(n):
            for j, record in enumerate(shortlists[i]):
                total[record] = max(0.0, total[record] - claims[i, j])
                log_free[record] -= np.log(1 - free + free * claims[i, j])
                silent, once, freely = mentions[record]
                freely *= np.exp(min(log_free[record] + unlisted[record] * np.log(1 - free), 300))
                odds[j] = (once / n + freely * free) / (silent + once * total[record] / n + freely * (1 - free))
            posterior = own[i] * _products(odds)
            beliefs[i] = posterior / posterior.sum()
            for j, record in enumerate(shortlists[i]):
                taken, left = 0.0, 1e-30
                for subset in range(1 << k):
                    bit = (subset >> j) & 1
                    taken += bit * beliefs[i, subset]
                    left += (1 - bit) * beliefs[i, subset]
                claims[i, j] = min(taken / left / odds[j], 1e10)
                total[record] += claims[i, j]
                log_free[record] += np.log(1 - free + free * claims[i, j])


@_compiled
def _how_many(chances: Floats, length: int) -> Floats:
    """The chance that 0, 1, … of some independent events happen."""
    found = np.zeros(length)
    found[0] = 1
    for chance in chances:
        for count in range(length - 1, 0, -1):
            found[count] += chance * (found[count - 1] - found[count])
        found[0] *= 1 - chance
    return found


@_compiled
def _responsibilities(posterior: Floats, gain: Floats, cost: Floats, sizes: Floats) -> tuple[Floats, Floats, Floats]:
    """By token and record, the expected 1 / numerator and 1 / denominator; by record, its chance of giving a word."""
    k = gain.shape[1]
    gave, exposed, chance, idle = np.zeros(gain.shape), np.zeros(gain.shape), np.zeros(k), np.empty(k)
    for subset, weight in enumerate(posterior):
        if weight < _NEGLIGIBLE:
            continue
        idle[:] = 1
        for token in range(len(gain)):
            up = down = 1.0
            for j in range(k):
                up += ((subset >> j) & 1) * gain[token, j]
                down += ((subset >> j) & 1) * cost[token, j]
            for j in range(k):
                if (subset >> j) & 1:
                    gave[token, j] += weight / up
                    exposed[token, j] += weight / down
                    idle[j] *= 1 - gain[token, j] / up
        chance += weight * (1 - idle)
        sizes += weight * _how_many(1 - idle, len(sizes))
    return gave, exposed, chance


@_compiled
def _count_words(
    start: int,
    records: Ints,
    gave: Floats,
    exposed: Floats,
    layout: Layout,
    emitters: Emitters,
    tokens: Tokens,
    parameters: Parameters,
    counts: Counts,
) -> None:
    part_starts, slots, roles, values, shares, keys, cells = emitters
    by_cell, credits, exposures = counts.cells, counts.credits, counts.exposures
    for offset in range(len(gave)):
        token = start + offset
        word, said, context = layout.words[token], layout.numbers[token], tokens.contexts[token]
        for j, record in enumerate(records):
            for part in range(part_starts[record], part_starts[record + 1] if exposed[offset, j] else 0):
                at, role = cell(keys, cells, word, said, slots[part], values[part]), roles[part]
                ratio = parameters.leftovers[slots[part]] + parameters.chances[at] / tokens.background[token]
                share = gave[offset, j] * shares[part] * parameters.weights[context, role] * ratio
                by_cell[at] += share
                credits[context, role] += share
                exposures[context, role] += shares[part] * exposed[offset, j]


@_compiled
def _count_mentions(used: Floats, classes: Ints, mentions: Floats, free: float, counts: Floats) -> None:
    n = len(used)
    for record, kind in enumerate(classes):
        never, once = _how_many(used[:, record], 2)
        prior = mentions[record]
        never *= prior[SILENT] / (prior[SILENT] + prior[FREE] * (1 - free) ** n)
        once *= prior[ONCE] / (prior[ONCE] + prior[FREE] * n * free * (1 - free) ** (n - 1))
        counts[kind, SILENT] += never
        counts[kind, ONCE] += once
        counts[kind, FREE] += max(0.0, 1 - never - once)
