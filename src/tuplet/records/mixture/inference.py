"""The word mixture's E-step: which records each line takes, and which of their parts gave each word.

Divided by the background, the model of the package's docstring is

    p(token | A) / background(token) = (1 + Σ_{r ∈ A} gain[token, r]) / (1 + Σ_{r ∈ A} cost[token, r])

where record r's *gain* is Σ_parts weight × p(word | slot) / background(word), and its *cost* is Σ_parts weight.

Each line enumerates the subsets of a shortlist of k candidates. An array by subset has 2^k entries, and bit j of an
index says whether the shortlist's j-th record is taken. The lines of a group then compete for the records, by belief
propagation. A line that takes over half of its shortlist gets another, and so on, so it may take any number of records.

Numba compiles a function again only when its own file changes, which is why these are kept in one file. After changing
a compiled function of `slots.py`, delete this folder's `__pycache__`.
"""

from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import Floats, Ints
from tuplet.core.compiling import compiled
from tuplet.records.corpus import Layout
from tuplet.records.mixture.slots import Parts, find_cell

# How a record is mentioned in a group of n lines: in none, in exactly one, or in each with probability min(½, 2/n).
SILENT, ONCE, FREE = range(3)

_SWEEPS = 4  # of belief propagation
_NEGLIGIBLE = 1e-3  # a subset whose posterior is below this adds no counts
_compiled = compiled(nogil=True, fastmath={"reassoc", "contract", "arcp"})


class Tokens(NamedTuple):
    background: Floats  # by token: its word's probability under the background
    contexts: Ints  # by token: the context that the word before gives it


class Candidates(NamedTuple):
    classes: Ints  # by candidate
    value_starts: Ints  # by record
    values: Ints  # the numbers of each record's distinct values, rising


class Parameters(NamedTuple):
    """p(word | slot) is cell_probabilities[cell] + backoffs[slot] × background(word)."""

    cell_probabilities: Floats
    backoffs: Floats
    weights: Floats  # (contexts, roles)
    mentions: Floats  # (classes, 3): the probabilities of SILENT, ONCE and FREE
    size_factors: Floats  # the factor for a line that takes 0, 1, … records
    nesting: float  # the factor for two records in one line, when one's values are all among the other's
    overflows: bool  # whether a line may get further shortlists


class Inputs(NamedTuple):
    """All that the E-step reads."""

    layout: Layout
    parts: Parts
    tokens: Tokens
    candidates: Candidates
    parameters: Parameters


class Counts(NamedTuple):
    """The expected counts that the E-step adds to. Their names are keys of model files."""

    cells: Floats  # by cell: the words that came from it
    credits: Floats  # (contexts, roles): the words that came from the role
    exposures: Floats  # (contexts, roles): the words that would come from it for each unit of its weight
    mentions: Floats  # (classes, 3): the candidates that were SILENT, ONCE and FREE
    sizes: Floats  # the lines that took 0, 1, … records
    prior_sizes: Floats  # the same, if lines took each record independently at its prior rate


class Posteriors(NamedTuple):
    """What the E-step fills in."""

    links: Floats  # by link: the probability that the line takes the record, and that a word comes from it
    log_ratios: Floats  # by line: its log ratio, if it takes one candidate that is drawn by the prior


class _Responsibilities(NamedTuple):
    """Expectations over a line's subsets, for the records of a shortlist. A subset without the record adds 0."""

    per_gain: Floats  # (tokens, records): 1 / numerator. Times a gain, it is the probability of giving the token.
    per_cost: Floats  # (tokens, records): 1 / denominator
    described: Floats  # by record: the probability that it gives at least one token


@_compiled
def e_step(groups: Ints, inputs: Inputs, odds: Floats, use_words: bool, counts: Counts, posteriors: Posteriors) -> None:
    """For these groups, add to `counts` and fill in `posteriors`.

    `odds` multiply each link's prior. Unless `use_words`, the prior alone decides which sets are taken.
    """
    layout, parameters = inputs.layout, inputs.parameters
    for group in groups:
        candidates = slice(layout.candidate_starts[group], layout.candidate_starts[group + 1])
        records = layout.records[candidates]
        lines = np.arange(layout.line_starts[group], layout.line_starts[group + 1])
        if len(records) == 0 or len(lines) == 0:
            continue

        # The prior: a record's rate is the probability that a given line describes it.
        classes = inputs.candidates.classes[candidates]
        mentions = parameters.mentions[classes]
        free_rate = min(0.5, 2 / len(lines))
        rates = mentions[:, ONCE] / len(lines) + mentions[:, FREE] * free_rate

        # Each line on its own: its shortlist, and a factor for each subset of that.
        k = min(len(parameters.size_factors) - 1, len(records))
        shortlists = np.empty((len(lines), k), np.int64)
        factors = np.empty((len(lines), 1 << k))
        token_starts = layout.token_starts[lines[0] : lines[-1] + 2] - layout.token_starts[lines[0]]
        gains = np.empty((token_starts[-1], k))
        costs = np.empty((token_starts[-1], k))
        for i, line in enumerate(lines):
            tokens = slice(token_starts[i], token_starts[i + 1])
            link_odds = odds[layout.link_starts[line] : layout.link_starts[line + 1]]
            all_gains, all_costs = gains_and_costs(line, records, inputs)
            log_ratios = _log_ratios(all_gains, all_costs)
            posteriors.log_ratios[line] = _log_mean_exp(log_ratios, rates)

            promise = np.log(rates * link_odds)
            if use_words:
                promise += log_ratios
            shortlist = np.argsort(-promise)[:k]
            shortlists[i] = shortlist
            gains[tokens] = all_gains[:, shortlist]
            costs[tokens] = all_costs[:, shortlist]
            factors[i] = subset_priors(
                link_odds[shortlist], records[shortlist], inputs.candidates, parameters.size_factors, parameters.nesting
            )
            if use_words:
                factors[i] *= subset_likelihoods(gains[tokens], costs[tokens])

        subset_posteriors = compete(factors, shortlists, mentions, free_rate)

        # The expected counts.
        described = np.zeros((len(lines), len(records)))
        for i, line in enumerate(lines):
            tokens = slice(token_starts[i], token_starts[i + 1])
            links = slice(layout.link_starts[line], layout.link_starts[line + 1])
            shortlist = shortlists[i]
            expected = _responsibilities(subset_posteriors[i], gains[tokens], costs[tokens], counts.sizes)
            described[i][shortlist] = expected.described
            _count_words(line, records[shortlist], expected.per_gain, expected.per_cost, inputs, counts)
            if use_words and parameters.overflows and expected.described.sum() > k / 2:
                prior_odds = odds[links] * rates / (1 - rates)
                _overflow(line, records, shortlist, prior_odds, described[i], inputs, counts)
            posteriors.links[links] = described[i]
        _count_mentions(described, classes, mentions, free_rate, counts.mentions)
        counts.prior_sizes[:] += len(lines) * poisson_binomial(rates, len(counts.sizes))


@_compiled
def _overflow(
    line: int, records: Ints, first_shortlist: Ints, odds: Floats, described: Floats, inputs: Inputs, counts: Counts
) -> None:
    """Fill in `described` for the records beyond a line's first shortlist, one more shortlist at a time.

    What the line has taken so far acts as its background. These records face no competition from other lines.
    """
    k = len(first_shortlist)
    gains, costs = gains_and_costs(line, records, inputs)
    is_waiting = np.ones(len(records), np.bool_)
    is_waiting[first_shortlist] = False
    while is_waiting.any():
        numerators = 1 + (gains * described).sum(axis=1).reshape(-1, 1)
        denominators = 1 + (costs * described).sum(axis=1).reshape(-1, 1)
        waiting = np.flatnonzero(is_waiting)
        log_ratios = _log_ratios(gains[:, waiting] / numerators, costs[:, waiting] / denominators)
        shortlist = waiting[np.argsort(-np.log(odds[waiting]) - log_ratios)[:k]]

        further_gains = gains[:, shortlist] / numerators
        further_costs = costs[:, shortlist] / denominators
        factors = subset_likelihoods(further_gains, further_costs) * _subset_products(odds[shortlist])
        uncounted_sizes = np.zeros(1)
        expected = _responsibilities(factors / factors.sum(), further_gains, further_costs, uncounted_sizes)
        per_gain, per_cost = expected.per_gain / numerators, expected.per_cost / denominators
        _count_words(line, records[shortlist], per_gain, per_cost, inputs, counts)

        described[shortlist] = expected.described
        is_waiting[shortlist] = False
        if expected.described.sum() <= k / 2:
            return


# The likelihood


@_compiled
def gains_and_costs(line: int, records: Ints, inputs: Inputs) -> tuple[Floats, Floats]:
    """The gain and the cost of each record at each token of a line, as two arrays of shape (tokens, records)."""
    layout, tokens, parameters = inputs.layout, inputs.tokens, inputs.parameters
    part_starts, slots, roles, values, shares, table_keys, table_cells = inputs.parts
    probabilities, backoffs, weights = parameters.cell_probabilities, parameters.backoffs, parameters.weights
    start, stop = layout.token_starts[line], layout.token_starts[line + 1]
    gains = np.empty((stop - start, len(records)))
    costs = np.empty((stop - start, len(records)))
    for token in range(start, stop):
        word, number, context = layout.words[token], layout.numbers[token], tokens.contexts[token]
        inverse_background = 1 / tokens.background[token]
        for j, record in enumerate(records):
            gain = cost = 0.0
            for part in range(part_starts[record], part_starts[record + 1]):
                slot = slots[part]
                weight = shares[part] * weights[context, roles[part]]
                cell = find_cell(table_keys, table_cells, word, number, slot, values[part])
                gain += weight * (backoffs[slot] + inverse_background * probabilities[cell])
                cost += weight
            gains[token - start, j] = gain
            costs[token - start, j] = cost
    return gains, costs


@_compiled
def _log_ratios(gains: Floats, costs: Floats) -> Floats:
    """Σ_tokens log((1 + gain) / (1 + cost)) for each column. Logs are slow, so one serves eight tokens."""
    total = np.zeros(gains.shape[1])
    product = np.ones(gains.shape[1])
    for token in range(len(gains)):
        for column in range(gains.shape[1]):
            product[column] *= (1 + gains[token, column]) / (1 + costs[token, column])
        if token % 8 == 7:
            total += np.log(product)
            product[:] = 1
    return total + np.log(product)


@_compiled
def _log_mean_exp(logs: Floats, weights: Floats) -> float:
    peak = logs.max()
    return peak + np.log((weights * np.exp(logs - peak)).sum() / weights.sum())


@_compiled
def subset_likelihoods(gains: Floats, costs: Floats) -> Floats:
    """A line's likelihood under each subset of the columns, scaled so that the highest is 1."""
    n_tokens, k = gains.shape
    subset_gains = np.zeros((n_tokens, 1 << k))
    subset_costs = np.zeros((n_tokens, 1 << k))
    for token in range(n_tokens):
        for j in range(k):
            for subset in range(1 << j):
                subset_gains[token, subset + (1 << j)] = subset_gains[token, subset] + gains[token, j]
                subset_costs[token, subset + (1 << j)] = subset_costs[token, subset] + costs[token, j]
    log_ratios = _log_ratios(subset_gains, subset_costs)
    return np.exp(np.maximum(log_ratios - log_ratios.max(), -300))


# The prior


@_compiled
def subset_priors(odds: Floats, records: Ints, candidates: Candidates, size_factors: Floats, nesting: float) -> Floats:
    """For each subset, its records' odds × the factor for its size × `nesting` for each record nested with another.

    Without `nesting`, words alone would hardly tell a kick from the pass that it is part of.
    """
    sizes = np.zeros(1 << len(records), np.int64)
    penalties = np.ones(1 << len(records))
    for j, record in enumerate(records):
        nested = 0  # the subset of the earlier records that are nested with this one
        for i in range(j):
            if _are_nested(record, records[i], candidates):
                nested |= 1 << i
        for subset in range(1 << j):
            sizes[subset + (1 << j)] = sizes[subset] + 1
            penalties[subset + (1 << j)] = penalties[subset] * (nesting if subset & nested else 1.0)
    return _subset_products(odds) * penalties * size_factors[sizes]


@_compiled
def _are_nested(first: int, second: int, candidates: Candidates) -> bool:
    """Whether one record's values are all among the other's, by a merge of the two sorted runs."""
    _, starts, values = candidates
    a, b = starts[first], starts[second]
    n_shared = 0
    while a < starts[first + 1] and b < starts[second + 1]:
        left, right = values[a], values[b]
        if left == right:
            n_shared += 1
        if left <= right:
            a += 1
        if right <= left:
            b += 1
    return n_shared == min(starts[first + 1] - starts[first], starts[second + 1] - starts[second])


@_compiled
def _subset_products(factors: Floats) -> Floats:
    """For each subset, the product of its members' factors."""
    products = np.ones(1 << len(factors))
    for j, factor in enumerate(factors):
        for subset in range(1 << j):
            products[subset + (1 << j)] = products[subset] * factor
    return products


@_compiled
def poisson_binomial(probabilities: Floats, length: int) -> Floats:
    """The probability that exactly 0, 1, … `length` − 1 of some independent events happen."""
    distribution = np.zeros(length)
    distribution[0] = 1
    for probability in probabilities:
        for count in range(length - 1, 0, -1):
            distribution[count] += probability * (distribution[count - 1] - distribution[count])
        distribution[0] *= 1 - probability
    return distribution


# The posterior


@_compiled
def compete(factors: Floats, shortlists: Ints, mentions: Floats, free_rate: float) -> Floats:
    """Each line's posterior over its subsets, from its own `factors`, by belief propagation between lines and records.

    A line tells each record of its shortlist a *claim*, which is its likelihood ratio for taking that record. The
    claim of a line that has not shortlisted it is 0. With n lines and f = `free_rate`, the record answers with odds

        (ONCE / n + FREE × P × f) / (SILENT + ONCE × S / n + FREE × P × (1 − f))

    where S = Σ claim and P = Π (1 − f + f × claim) over the other lines.
    """
    n, k = shortlists.shape
    posteriors = np.empty_like(factors)
    claims = np.ones((n, k))
    odds = np.empty(k)
    n_unlisted = np.full(len(mentions), n)  # by record: the lines that have not shortlisted it
    for record in shortlists.ravel():
        n_unlisted[record] -= 1

    sums = np.empty(len(mentions))  # S by record, over the lines that have shortlisted it
    log_products = np.empty(len(mentions))  # log P, likewise
    for _ in range(1 if n == 1 else _SWEEPS):
        sums[:] = 0
        log_products[:] = 0
        for i in range(n):
            for j, record in enumerate(shortlists[i]):
                sums[record] += claims[i, j]
                log_products[record] += np.log(1 - free_rate + free_rate * claims[i, j])

        for i in range(n):
            # Take this line's claims out, and hear what the records say given the other lines.
            for j, record in enumerate(shortlists[i]):
                sums[record] = max(0.0, sums[record] - claims[i, j])
                log_products[record] -= np.log(1 - free_rate + free_rate * claims[i, j])
                silent, once, free = mentions[record]
                free *= np.exp(min(log_products[record] + n_unlisted[record] * np.log(1 - free_rate), 300))
                odds[j] = (once / n + free * free_rate) / (silent + once * sums[record] / n + free * (1 - free_rate))

            belief = factors[i] * _subset_products(odds)
            posteriors[i] = belief / belief.sum()

            # Put its new claims in: its posterior odds of taking each record, less what the record itself said.
            for j, record in enumerate(shortlists[i]):
                taken, not_taken = 0.0, 1e-30
                for subset in range(1 << k):
                    bit = (subset >> j) & 1
                    taken += bit * posteriors[i, subset]
                    not_taken += (1 - bit) * posteriors[i, subset]
                claims[i, j] = min(taken / not_taken / odds[j], 1e10)
                sums[record] += claims[i, j]
                log_products[record] += np.log(1 - free_rate + free_rate * claims[i, j])
    return posteriors


# The expected counts


@_compiled
def _responsibilities(posterior: Floats, gains: Floats, costs: Floats, size_counts: Floats) -> _Responsibilities:
    """The expectations under a line's posterior over subsets. Its number of described records adds to `size_counts`."""
    k = gains.shape[1]
    per_gain = np.zeros(gains.shape)
    per_cost = np.zeros(gains.shape)
    described = np.zeros(k)
    gives_nothing = np.empty(k)  # by record: the probability that no token comes from it, given the subset
    for subset, probability in enumerate(posterior):
        if probability < _NEGLIGIBLE:
            continue
        gives_nothing[:] = 1
        for token in range(len(gains)):
            numerator = denominator = 1.0
            for j in range(k):
                numerator += ((subset >> j) & 1) * gains[token, j]
                denominator += ((subset >> j) & 1) * costs[token, j]
            for j in range(k):
                if (subset >> j) & 1:
                    per_gain[token, j] += probability / numerator
                    per_cost[token, j] += probability / denominator
                    gives_nothing[j] *= 1 - gains[token, j] / numerator
        described += probability * (1 - gives_nothing)
        size_counts += probability * poisson_binomial(1 - gives_nothing, len(size_counts))
    return _Responsibilities(per_gain, per_cost, described)


@_compiled
def _count_words(line: int, records: Ints, per_gain: Floats, per_cost: Floats, inputs: Inputs, counts: Counts) -> None:
    """Divide each record's responsibility for each token among its parts, and add it to their cells and roles."""
    layout, tokens, parameters = inputs.layout, inputs.tokens, inputs.parameters
    part_starts, slots, roles, values, shares, table_keys, table_cells = inputs.parts
    cell_counts, credits, exposures = counts.cells, counts.credits, counts.exposures
    start = layout.token_starts[line]
    for offset in range(len(per_gain)):
        token = start + offset
        word, number, context = layout.words[token], layout.numbers[token], tokens.contexts[token]
        for j, record in enumerate(records):
            if per_cost[offset, j] == 0:  # no likely subset has this record
                continue
            for part in range(part_starts[record], part_starts[record + 1]):
                role = roles[part]
                cell = find_cell(table_keys, table_cells, word, number, slots[part], values[part])
                lift = parameters.backoffs[slots[part]] + parameters.cell_probabilities[cell] / tokens.background[token]
                responsibility = per_gain[offset, j] * shares[part] * parameters.weights[context, role] * lift
                cell_counts[cell] += responsibility
                credits[context, role] += responsibility
                exposures[context, role] += shares[part] * per_cost[offset, j]


@_compiled
def _count_mentions(described: Floats, classes: Ints, mentions: Floats, free_rate: float, counts: Floats) -> None:
    """Add each candidate's probabilities of SILENT, ONCE and FREE to its class. `described` is (lines, candidates)."""
    n = len(described)
    for candidate, its_class in enumerate(classes):
        in_no_line, in_one_line = poisson_binomial(described[:, candidate], 2)
        # A FREE record may also happen to be in no line, or in one.
        prior = mentions[candidate]
        free_in_no_line = prior[FREE] * (1 - free_rate) ** n
        free_in_one_line = prior[FREE] * n * free_rate * (1 - free_rate) ** (n - 1)
        silent = in_no_line * (prior[SILENT] / (prior[SILENT] + free_in_no_line))
        once = in_one_line * (prior[ONCE] / (prior[ONCE] + free_in_one_line))
        counts[its_class, SILENT] += silent
        counts[its_class, ONCE] += once
        counts[its_class, FREE] += max(0.0, 1 - silent - once)
