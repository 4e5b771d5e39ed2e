"""Where the mixture starts: a convex model of which slots make which words appear.

    count(word in group) ~ Poisson(background(word) + Σ_parts rate(slot, word))

A word is credited to the slots that predict it. So of several correlated records the best predictor wins, and a word
that every group has is credited to none. EM on the mixture alone would let any record adopt any phrase, but this
likelihood has no local optimum to fall into.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import Floats, Ints
from tuplet.core.compiling import compiled
from tuplet.records.corpus import Corpus, Layout
from tuplet.records.mixture.settings import Settings
from tuplet.records.mixture.slots import COPY, LEARNT, NUMBER, Part, Parts, Slots, find_cell, record_parts
from tuplet.records.schema import Facts

_FIRST_RELATION_RATE = 0.02
_FIRST_COPY_RATE = 0.3
_NEGLIGIBLE_RATE = 1e-9

BinEdges = Mapping[tuple[str, str], list[float]]  # by (type, numeric field)


class _Rates(NamedTuple):
    """A part's rate for a word is its share × (learnt[cell] + copy_probabilities[cell] × copying[role])."""

    background: Floats  # by word
    learnt: Floats  # by cell
    copy_probabilities: Floats  # by cell
    copying: Floats  # by role


class _Credits(NamedTuple):
    """The expected numbers of words that came from each source."""

    background: Floats  # by word
    cells: Floats
    roles: Floats
    links: Floats


def first_guess(corpus: Corpus, text_words: Container[str] | None, settings: Settings) -> Floats:
    """The odds of each link.

    A type's odds in a line are (the words credited to its records / `guess_words`)². Its records divide those odds in
    proportion to their own credit.
    """
    parts_of = partial(_finer_parts, text_words=text_words, edges=_bin_edges(corpus, settings.bins))
    credits = _PoissonModel(corpus, Slots(corpus, parts_of), settings).fit()

    type_credits = corpus.at_links(corpus.by_type(credits))
    type_odds = ((type_credits + 1e-3) / settings.guess_words) ** 2
    smoothed = credits + 0.01
    share_of_type = smoothed / corpus.at_links(corpus.by_type(smoothed))
    return np.where(corpus.real, type_odds * share_of_type, settings.guess_nothing)


def _finer_parts(facts: Facts, text_words: Container[str] | None, edges: BinEdges) -> Iterator[Part]:
    """The mixture's parts, and more exact predictors: a value in its field, the bin of a number, and a whole record.

    The mixture itself does worse with these, as they let one record imitate another.
    """
    yield from record_parts(facts, text_words)
    for field, value in facts.categories:
        yield Part(field, LEARNT, (facts.type, field, value))
    for field, number in facts.numbers:
        bin_number = sum(number > edge for edge in edges[facts.type, field])
        yield Part(field, LEARNT, (facts.type, field, bin_number))
    if len(facts.categories) > 1:
        yield Part("", LEARNT, (facts.type, facts.categories))


def _bin_edges(corpus: Corpus, bins: int) -> BinEdges:
    """The quantiles of each numeric field, where a record counts once for each group that offers it."""
    times_offered = np.bincount(corpus.layout.records)
    samples = defaultdict(list)
    for facts, times in zip(corpus.facts, times_offered, strict=True):
        for field, number in facts.numbers:
            samples[facts.type, field].append((number, times))

    levels = np.arange(1, bins) / bins
    edges = {}
    for type_and_field, sample in samples.items():
        numbers, weights = np.array(sample).T
        quantiles = np.quantile(numbers, levels, weights=weights, method="inverted_cdf")
        edges[type_and_field] = np.unique(quantiles).tolist()
    return edges


class _PoissonModel:
    """EM on the rates. A rate is credit over *exposure*, which is how often the slot or the role was on offer."""

    def __init__(self, corpus: Corpus, slots: Slots, settings: Settings) -> None:
        self.corpus = corpus
        self.slots = slots
        self.settings = settings
        folds, n_cells = settings.folds, len(slots.cell_keys) + 1
        self.fold_groups = [np.arange(fold, corpus.n_groups, folds) for fold in range(folds)]

        offered = slots.slots_by_group(corpus)
        self.total_exposure = offered.sum()
        self.slot_exposures = np.array([offered[fold::folds].sum(axis=0) for fold in range(folds)])  # (folds, slots)
        self.role_exposures = slots.roles_by_group(corpus).sum(axis=0)

        # A slot that every group has tells nothing about a link, once there are enough groups to see that.
        share_of_groups = offered.sign().sum(axis=0) / (corpus.n_groups + settings.smoothing)
        self.specificities = np.where(slots.kinds == NUMBER, 1, 1 - share_of_groups)

        self.copy_probabilities = np.append(slots.copy_probabilities, 0)
        self.copy_rates = np.full(len(slots.roles), _FIRST_COPY_RATE)
        self.background_credits = np.zeros((folds, len(corpus.words)))
        self.cell_credits = np.zeros((folds, n_cells), np.float32)
        self.cell_totals = np.zeros(n_cells)  # over the folds

    def fit(self) -> Floats:
        """For each link, the expected number of its line's words that come from its record."""
        first_rates = self._first_rates()
        link_credits = np.zeros(len(self.corpus.link_lines))
        for round_ in range(self.settings.rounds):
            role_credits = np.zeros_like(self.copy_rates)
            link_credits[:] = 0
            for fold, groups in enumerate(self.fold_groups):
                self._forget(fold)
                rates = first_rates if round_ == 0 else self._rates_without(fold)
                credits = _Credits(self.background_credits[fold], self.cell_credits[fold], role_credits, link_credits)
                _credit_words(groups, self.corpus.layout, self.slots.parts, rates, self.specificities, credits)
                self.cell_totals += credits.cells
            self.copy_rates = (role_credits + _FIRST_COPY_RATE) / (self.role_exposures + 1)
        return link_credits

    def _forget(self, fold: int) -> None:
        self.cell_totals -= self.cell_credits[fold]
        self.cell_credits[fold] = 0
        self.background_credits[fold] = 0

    def _first_rates(self) -> _Rates:
        """Rates under which the background and all the learnt slots together predict each word equally well."""
        word_counts = np.bincount(self.corpus.layout.words, minlength=len(self.corpus.words)) + 0.5
        word_rates = word_counts.take(self.slots.cell_columns, mode="clip") / self.total_exposure
        learnt = np.where(self.slots.cell_kinds == LEARNT, word_rates, _FIRST_RELATION_RATE)
        return self._rates(word_counts / self.corpus.n_groups, learnt)

    def _rates_without(self, fold: int) -> _Rates:
        """The M-step, from the credits that are left once this fold's have been forgotten."""
        exposures = self.slot_exposures.sum(axis=0) - self.slot_exposures[fold] + self.settings.smoothing
        learnt = self.cell_totals[:-1].clip(0) / exposures[self.slots.cell_slots]
        other_groups = self.corpus.n_groups - len(self.fold_groups[fold])
        background = (self.background_credits.sum(axis=0) + 0.1) / (other_groups + 1)
        return self._rates(background, learnt)

    def _rates(self, background: Floats, learnt: Floats) -> _Rates:
        learnt[self.slots.cell_kinds == COPY] = 0
        return _Rates(background, np.append(learnt, 0), self.copy_probabilities, self.copy_rates)


@compiled(fastmath={"reassoc", "contract", "arcp"})
def _credit_words(
    groups: Ints, layout: Layout, parts: Parts, rates: _Rates, specificities: Floats, credits: _Credits
) -> None:
    """The E-step: divide each word among its possible causes in proportion to their rates, and add to `credits`."""
    line_starts, candidate_starts, token_starts, link_starts, records, words, numbers = layout
    part_starts, slots, roles, values, shares, table_keys, table_cells = parts
    background, learnt, copy_probabilities, copying = rates
    background_credits, cell_credits, role_credits, link_credits = credits
    for group in groups:
        candidates = records[candidate_starts[group] : candidate_starts[group + 1]]
        n_parts = (part_starts[candidates + 1] - part_starts[candidates]).sum()
        cause_rates = np.empty(n_parts)
        cause_cells = np.empty(n_parts, np.int64)
        cause_candidates = np.empty(n_parts, np.int64)
        cause_parts = np.empty(n_parts, np.int64)
        for line in range(line_starts[group], line_starts[group + 1]):
            for token in range(token_starts[line], token_starts[line + 1]):
                word, number = words[token], numbers[token]
                total_rate = background[word]
                n_causes = 0
                for candidate, record in enumerate(candidates):
                    for part in range(part_starts[record], part_starts[record + 1]):
                        cell = find_cell(table_keys, table_cells, word, number, slots[part], values[part])
                        rate = shares[part] * (learnt[cell] + copy_probabilities[cell] * copying[roles[part]])
                        if rate > _NEGLIGIBLE_RATE:
                            cause_rates[n_causes] = rate
                            cause_cells[n_causes] = cell
                            cause_candidates[n_causes] = candidate
                            cause_parts[n_causes] = part
                            total_rate += rate
                            n_causes += 1

                background_credits[word] += background[word] / total_rate
                for cause in range(n_causes):
                    responsibility = cause_rates[cause] / total_rate
                    part = cause_parts[cause]
                    link = link_starts[line] + cause_candidates[cause]
                    cell_credits[cause_cells[cause]] += responsibility
                    role_credits[roles[part]] += responsibility
                    link_credits[link] += responsibility * specificities[slots[part]]
