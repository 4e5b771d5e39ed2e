"""Where the mixture starts: a convex model of which slots make which words appear.

    count(word in scenario) ~ Poisson(background(word) + Σ_slots rate(slot, word))

A word is credited to the slots that predict it, so of several correlated records the best predictor wins,
and words that every scenario has are credited to nobody. Nothing here depends on a start or on luck.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints
from tuplet.core.compiling import compiled
from tuplet.records.corpus import Corpus, Layout
from tuplet.records.schema import Facts
from tuplet.records.settings import Settings
from tuplet.records.slots import COPY, LEARNT, NUMBER, Emitters, Part, Slots, cell, parts


def first_guess(corpus: Corpus, settings: Settings) -> Floats:
    """Odds for each link, from the words credited to its record's type in its line and in lines like it."""
    credit = _credited_words(corpus, settings)
    own = corpus.by_type(credit)
    pooled = (corpus.at_links(own) + settings.alike * _in_like_lines(corpus, own)) / (1 + settings.alike)
    best = np.zeros(corpus.n_lines)
    np.maximum.at(best, corpus.link_lines, pooled)
    odds = (
        (pooled + 1e-3) / (settings.guess_words + settings.guess_share * best[corpus.link_lines])
    ) ** settings.guess_power
    credit += 0.01
    odds *= credit / corpus.at_links(corpus.by_type(credit))
    odds[corpus.candidate_places[corpus.link_candidates] < 0] = settings.guess_nothing
    return odds


def _in_like_lines(corpus: Corpus, own: sparse.csr_array) -> Floats:
    """For each link, its type's mean credit in lines that share a bigram with its line, rare bigrams counting most."""
    bigrams = np.unique(corpus.previous << 32 | corpus.shapes, return_inverse=True)[1]
    lines = sparse.csr_array((np.ones(len(bigrams)), bigrams, corpus.layout.token_starts))
    offered = corpus.by_type(np.ones(len(corpus.link_lines))).sign()
    means = (lines.T @ own).multiply((lines.T @ offered).power(-1)).tocsr()
    weighted = lines.multiply(np.log((corpus.n_lines + 1) / (lines.sum(axis=0) + 0.5))).tocsr()
    weighted = weighted.multiply(1 / np.maximum(weighted.sum(axis=1), 1e-9)[:, None]).tocsr()
    # In parts, since a common bigram has a mean for every type.
    found = [weighted[at : at + 5000] @ means * offered[at : at + 5000] for at in range(0, corpus.n_lines, 5000)]
    return corpus.at_links(sparse.vstack(found, format="csr"))


def _finer_parts(corpus: Corpus, bins: int) -> Callable[[Facts], Iterator[Part]]:
    """The mixture's parts, and more exact predictors: a value in its field, a range of a number, a whole record.

    The mixture itself does worse with these: they let one record imitate another.
    """
    values, counts = defaultdict(list), np.bincount(corpus.layout.records)
    for facts, count in zip(corpus.facts, counts, strict=True):
        for field, number in facts.numbers:
            values[facts.type, field].append((number, count))
    levels = np.arange(1, bins) / bins
    edges = {}
    for key, found in values.items():
        numbers, weights = np.array(found).T
        edges[key] = np.unique(np.quantile(numbers, levels, weights=weights, method="inverted_cdf")).tolist()

    def finer(facts: Facts) -> Iterator[Part]:
        yield from parts(facts)
        for field, value in facts.categories:
            yield Part(field, LEARNT, (facts.type, field, value))
        for field, number in facts.numbers:
            yield Part(field, LEARNT, (facts.type, field, sum(number > edge for edge in edges[facts.type, field])))
        if len(facts.categories) > 1:
            yield Part("", LEARNT, (facts.type, facts.categories))

    return finer


def _credited_words(corpus: Corpus, settings: Settings) -> Floats:
    slots = Slots(corpus, _finer_parts(corpus, settings.bins))
    emitters, folds = slots.emitters, settings.folds
    present = slots.occurrences(corpus, emitters.slots, len(slots.slots))
    n_scenarios = present.shape[0]
    exposures = np.array([present[fold::folds].sum(axis=0) for fold in range(folds)])
    role_exposures = slots.occurrences(corpus, emitters.roles, len(slots.roles)).sum(axis=0)
    # A slot that every scenario has explains nothing, once there are enough scenarios to tell.
    worth = np.where(slots.kinds == NUMBER, 1, 1 - present.sign().sum(axis=0) / (n_scenarios + settings.smoothing))
    kinds, copies = slots.kinds[slots.cell_slots], np.append(slots.copies, 0)

    background = (np.bincount(corpus.layout.words, minlength=len(corpus.words)) + 0.5) / n_scenarios
    # A rare word meets some slots often by chance. Taking a little off each of its counts undoes that.
    frequencies = n_scenarios * background.take(slots.cell_columns, mode="clip")
    discounts = (kinds == LEARNT) * settings.rare / (settings.rare + frequencies)
    rates = np.zeros(len(copies))
    rates[:-1] = np.where(
        kinds == LEARNT, background.take(slots.cell_columns, mode="clip") * n_scenarios / present.sum(), 0.02
    )
    copy_rates = np.full(len(slots.roles), 0.3)
    counts, credit = np.zeros((folds, len(copies)), np.float32), np.zeros(len(corpus.link_lines))
    by_background = np.zeros((folds, len(background)))
    for round_ in range(settings.guess_rounds):
        by_role, total = np.zeros_like(copy_rates), counts.sum(axis=0, dtype=float)
        credit[:] = 0
        for fold in range(folds):
            scenarios = np.arange(fold, n_scenarios, folds)
            total -= counts[fold]
            counts[fold] = by_background[fold] = 0
            if round_:
                exposure = (1 + settings.guess_penalty) * (exposures.sum(axis=0) - exposures[fold]) + settings.smoothing
                # The discount waits for half the rounds, since at first every cause has only a sliver of each word.
                discount = discounts * (2 * round_ >= settings.guess_rounds)
                rates[:-1] = (total[:-1] - discount).clip(0) / exposure[slots.cell_slots]
                background = (by_background.sum(axis=0) + 0.1) / (n_scenarios - len(scenarios) + 1)
            rates[:-1][kinds == COPY] = 0
            model = rates, copies, copy_rates, background, worth
            _share_words(scenarios, corpus.layout, emitters, *model, counts[fold], by_role, by_background[fold], credit)
            total += counts[fold]
        copy_rates = (by_role + 0.3) / (role_exposures + 1)
    return credit


@compiled(fastmath={"reassoc", "contract", "arcp"})
def _share_words(
    scenarios: Ints,
    layout: Layout,
    emitters: Emitters,
    rates: Floats,
    copies: Floats,
    copy_rates: Floats,
    background: Floats,
    worth: Floats,
    by_cell: Floats,
    by_role: Floats,
    by_background: Floats,
    by_link: Floats,
) -> None:
    """Share each word among its causes, in proportion to their rates, and add the shares to the last four."""
    line_starts, candidate_starts, token_starts, link_starts, records, words, numbers = layout
    part_starts, slots, roles, values, weights, keys, cells = emitters
    for scenario in scenarios:
        candidates = records[candidate_starts[scenario] : candidate_starts[scenario + 1]]
        size = (part_starts[candidates + 1] - part_starts[candidates]).sum()
        found, where, whose, which = (
            np.empty(size),
            np.empty(size, np.int64),
            np.empty(size, np.int64),
            np.empty(size, np.int64),
        )
        for line in range(line_starts[scenario], line_starts[scenario + 1]):
            for token in range(token_starts[line], token_starts[line + 1]):
                word, said = words[token], numbers[token]
                total, causes = background[word], 0
                for place, record in enumerate(candidates):
                    for part in range(part_starts[record], part_starts[record + 1]):
                        at = cell(keys, cells, word, said, slots[part], values[part])
                        rate = weights[part] * (rates[at] + copies[at] * copy_rates[roles[part]])
                        if rate > 1e-9:
                            found[causes], where[causes], whose[causes], which[causes] = rate, at, place, part
                            total += rate
                            causes += 1
                by_background[word] += background[word] / total
                for cause in range(causes):
                    share, part = found[cause] / total, which[cause]
                    by_cell[where[cause]] += share
                    by_role[roles[part]] += share
                    by_link[link_starts[line] + whose[cause]] += share * worth[slots[part]]
