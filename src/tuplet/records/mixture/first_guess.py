"""Where the mixture starts: a convex model of which slots make which words appear.

    count(word in scenario) ~ Poisson(background(word) + Σ_slots rate(slot, word))

A word is credited to the slots that predict it, so of several correlated records the best predictor wins,
and words that every scenario has are credited to nobody. Nothing here depends on a start or on luck.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator

import numpy as np

from tuplet.core.arrays import Floats, Ints
from tuplet.core.compiling import compiled
from tuplet.records.corpus import Corpus, Layout
from tuplet.records.mixture.settings import Settings
from tuplet.records.mixture.slots import COPY, LEARNT, NUMBER, Emitters, Part, Slots, cell, parts
from tuplet.records.schema import Facts


def first_guess(corpus: Corpus, text_words: Container[str] | None, settings: Settings) -> Floats:
    """Odds for each link, from the words credited to its record's type in its line."""
    credit = _credited_words(corpus, text_words, settings)
    type_credit = corpus.at_links(corpus.by_type(credit))
    type_odds = ((type_credit + 1e-3) / settings.guess_words) ** 2
    credit += 0.01
    share_of_type = credit / corpus.at_links(corpus.by_type(credit))
    return np.where(corpus.real, type_odds * share_of_type, settings.guess_nothing)


def _finer_parts(corpus: Corpus, text_words: Container[str] | None, bins: int) -> Callable[[Facts], Iterator[Part]]:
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
        yield from parts(facts, text_words)
        for field, value in facts.categories:
            yield Part(field, LEARNT, (facts.type, field, value))
        for field, number in facts.numbers:
            yield Part(field, LEARNT, (facts.type, field, sum(number > edge for edge in edges[facts.type, field])))
        if len(facts.categories) > 1:
            yield Part("", LEARNT, (facts.type, facts.categories))

    return finer


def _credited_words(corpus: Corpus, text_words: Container[str] | None, settings: Settings) -> Floats:
    """For each link, how many of its line's words its record accounts for, by EM on the rates."""
    slots = Slots(corpus, _finer_parts(corpus, text_words, settings.bins))
    emitters, folds = slots.emitters, settings.folds
    present = slots.occurrences(corpus, emitters.slots, len(slots.slots))
    exposures = np.array([present[fold::folds].sum(axis=0) for fold in range(folds)])
    role_exposures = slots.occurrences(corpus, emitters.roles, len(slots.roles)).sum(axis=0)
    # A slot that every group has explains nothing, once there are enough groups to tell.
    ubiquity = present.sign().sum(axis=0) / (corpus.n_groups + settings.smoothing)
    worth = np.where(slots.kinds == NUMBER, 1, 1 - ubiquity)
    kinds, copies = slots.kinds[slots.cell_slots], np.append(slots.copies, 0)

    word_counts = np.bincount(corpus.layout.words, minlength=len(corpus.words)) + 0.5
    background = word_counts / corpus.n_groups
    rates = np.zeros(len(copies))
    rates[:-1] = np.where(kinds == LEARNT, word_counts.take(slots.cell_columns, mode="clip") / present.sum(), 0.02)
    copy_rates = np.full(len(slots.roles), 0.3)
    by_cell, total = np.zeros((folds, len(copies)), np.float32), np.zeros(len(copies))
    by_background, credit = np.zeros((folds, len(background))), np.zeros(len(corpus.link_lines))
    for round_ in range(settings.rounds):
        by_role = np.zeros_like(copy_rates)
        credit[:] = 0
        for fold in range(folds):
            groups = np.arange(fold, corpus.n_groups, folds)
            total -= by_cell[fold]
            by_cell[fold] = by_background[fold] = 0
            if round_:
                exposure = exposures.sum(axis=0) - exposures[fold] + settings.smoothing
                rates[:-1] = total[:-1].clip(0) / exposure[slots.cell_slots]
                background = (by_background.sum(axis=0) + 0.1) / (corpus.n_groups - len(groups) + 1)
            rates[:-1][kinds == COPY] = 0
            model = rates, copies, copy_rates, background, worth
            _share_words(groups, corpus.layout, emitters, *model, by_cell[fold], by_role, by_background[fold], credit)
            total += by_cell[fold]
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
