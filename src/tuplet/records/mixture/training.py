"""Fit the word mixture by EM. No group is ever judged by the word counts of its own fold."""

from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints
from tuplet.progress import Progress
from tuplet.records.corpus import Corpus
from tuplet.records.method import Explain
from tuplet.records.mixture import estimates
from tuplet.records.mixture.abstaining import break_even_ratio, typical_words
from tuplet.records.mixture.first_guess import first_guess
from tuplet.records.mixture.inference import Counts, Parameters
from tuplet.records.mixture.model import Background, BoundMixture, Mixture, with_answers, zero_counts
from tuplet.records.mixture.pruning import pruned
from tuplet.records.mixture.settings import Settings
from tuplet.records.mixture.slots import LEARNT, Slots, record_parts
from tuplet.text.terms import Term, terms

_STAGE = "Learning"
_WARM_UP_ROUNDS = 2  # one for the words to settle, and one for the weights
_RECURRING = 0.02  # a word of free text is learnt if more than this share of the records with free text have it


class Fitted(NamedTuple):
    mixture: Mixture
    probabilities: Floats  # by link
    explain: Explain
    wins: float  # the share of lines that their own candidates predict better than another text's do


def fit_mixture(
    corpus: Corpus, decoys: Corpus, start: Floats, answers: Floats, settings: Settings, progress: Progress
) -> Fitted:
    """Learn a mixture from a corpus, and align that corpus.

    decoys: the same lines, each beside the candidates of another group of its fold.
    start: by link, a factor on the odds of the first guess.
    answers: by link, what the user says: 1, 0 or NaN.
    """
    steps = _WARM_UP_ROUNDS + settings.rounds + 1
    progress.update(_STAGE, 0, steps)
    trainer = _Trainer(corpus, settings)
    mixture = trainer.mixture
    guess = first_guess(corpus, mixture.text_words, settings) * start

    # At first the links are held at the guess, and only the words and the weights are learnt.
    odds = with_answers(trainer.cancelling_first_prior(guess), answers)
    for round_ in range(_WARM_UP_ROUNDS):
        mixture.counts = trainer.e_step(odds, use_words=False)
        progress.update(_STAGE, round_ + 1, steps)

    # Then the words decide, and a little of the guess stays in the prior. The prior is freed only from half-way,
    # since a type that could set its own rate of mention from the start would crowd out the others.
    odds = with_answers((guess + 0.01) ** settings.anchor, answers)
    half_way = settings.rounds // 2
    for round_ in range(settings.rounds):
        trainer.update_mentions(by_type=round_ > half_way)
        if round_ >= half_way:
            trainer.update_size_factors()
        mixture.counts = trainer.e_step(odds)
        progress.update(_STAGE, _WARM_UP_ROUNDS + round_ + 1, steps)

    # The last round has no guess and no answers. It is what a saved model would say, which answers can then judge.
    trainer.update_mentions(by_type=True)
    trainer.update_size_factors()
    trainer.e_step(np.ones(len(guess)))
    mixture.slot_totals = trainer.slots.totals(mixture.counts.cells[:-1])
    log_likelihood_ratios = trainer.learn_to_abstain()
    probabilities = trainer.bound.link_probabilities(log_likelihood_ratios)
    progress.update(_STAGE, steps, steps)
    return Fitted(pruned(mixture, corpus, trainer.slots), probabilities, trainer.explain, trainer.wins_against(decoys))


class _Trainer:
    """The state of EM: a mixture, its cells' counts by fold, and the parameters that all folds share."""

    def __init__(self, corpus: Corpus, settings: Settings) -> None:
        self.corpus = corpus
        self.settings = settings
        self.fold_groups = [np.arange(fold, corpus.n_groups, settings.folds) for fold in range(settings.folds)]
        self.line_folds = corpus.line_groups % settings.folds

        text_words = _recurring_text_words(corpus)
        self.slots = Slots(corpus, partial(record_parts, text_words=text_words))
        self.mixture = _untrained_mixture(corpus, self.slots, text_words, settings)
        self.bound = BoundMixture(self.mixture, corpus, self.slots, in_training=True)
        self.cell_counts = np.zeros((settings.folds, len(self.slots.cell_keys) + 1))

        # The first prior is as if each line described one record.
        self.first_rate = min(0.5, corpus.n_lines / len(corpus.layout.records))
        first_mentions = [1 - self.first_rate, 0.9 * self.first_rate, 0.1 * self.first_rate]
        self.mentions = np.tile(first_mentions, (len(corpus.classes), 1))
        self.size_factors = np.array([settings.guess_nothing] + [1.0] * settings.shortlist)
        self.weights = self.bound.role_weights()

    def cancelling_first_prior(self, odds: Floats) -> Floats:
        """The factors that leave the links with these odds, once the first prior has multiplied them."""
        return odds * (1 - self.first_rate) / self.first_rate * self.corpus.n_lines / self.corpus.n_groups

    def update_mentions(self, *, by_type: bool) -> None:
        estimate = estimates.class_mentions if by_type else estimates.pooled_mentions
        self.mentions = estimate(self.mixture.counts, self.bound.classes, self.settings.smoothing)

    def update_size_factors(self) -> None:
        self.size_factors = estimates.size_factors(self.mixture.counts)

    def e_step(self, odds: Floats, *, use_words: bool = True) -> Counts:
        """The expected counts of the whole corpus. Each fold's new word counts serve the next fold at once."""
        self.weights = self.bound.role_weights()
        counts = self.bound.zero_counts()
        for fold, groups in enumerate(self.fold_groups):
            self.cell_counts[fold] = 0
            fold_counts = counts._replace(cells=self.cell_counts[fold])
            self.bound.e_step(groups, self._parameters_without(fold), odds, fold_counts, use_words=use_words)
        return counts._replace(cells=self.cell_counts.sum(axis=0))

    def learn_to_abstain(self) -> Floats:
        """Set the mixture's typical words and break-even ratio. Return each line's held-out log likelihood ratio."""
        corpus, layout, mixture = self.corpus, self.corpus.layout, self.mixture
        parameters = self.bound.parameters(mixture.counts.cells, mixture.slot_totals)
        mixture.typical = typical_words(corpus, self.slots, layout.records, parameters.cell_probabilities)

        log_likelihood_ratios = self._held_out_log_likelihood_ratios()
        has_words_and_candidates = (np.diff(layout.token_starts) > 0) & (np.diff(layout.link_starts) > 0)
        is_alone = np.diff(layout.line_starts)[corpus.line_groups] == 1
        mixture.null_contrast = break_even_ratio(
            log_likelihood_ratios[has_words_and_candidates], float(is_alone.mean()), self.settings
        )
        return log_likelihood_ratios

    def wins_against(self, decoys: Corpus) -> float:
        """The share of lines that are likelier under their own candidates than under the decoys. A tie is half."""
        with_decoys = BoundMixture(self.mixture, decoys, self.mixture.slots_of(decoys), in_training=True)
        margins = self._held_out_log_ratios(self.bound) - self._held_out_log_ratios(with_decoys)
        return float(np.mean(np.sign(margins.round(3)) + 1) / 2)

    def explain(self, links: Ints) -> dict[int, set[Term]]:
        """For each of these links, the terms that speak for it by what the other folds have taught."""
        link_folds = self.line_folds[self.corpus.link_lines[links]]
        evidence = {}
        for fold in range(self.settings.folds):
            evidence.update(self.bound.evidence(self._parameters_without(fold), links[link_folds == fold]))
        return evidence

    def _held_out_log_likelihood_ratios(self) -> Floats:
        """Each line's log likelihood ratio against the typical records of the other folds."""
        corpus, layout = self.corpus, self.corpus.layout
        candidate_groups = np.repeat(np.arange(corpus.n_groups), np.diff(layout.candidate_starts))
        candidate_folds = candidate_groups % self.settings.folds
        log_likelihood_ratios = np.zeros(corpus.n_lines)
        for fold in range(self.settings.folds):
            other_records = layout.records[candidate_folds != fold]
            cell_probabilities = self._parameters_without(fold).cell_probabilities
            typical = typical_words(corpus, self.slots, other_records, cell_probabilities)
            lines = self.line_folds == fold
            log_likelihood_ratios[lines] = self.bound.log_likelihood_ratios(typical, lines)
        return log_likelihood_ratios

    def _held_out_log_ratios(self, bound: BoundMixture) -> Floats:
        """The log ratio of each line of `bound`, by the word counts of the other folds.

        A word that meets a value by chance in two folds would confirm itself, so a cell's first few counts are dropped.
        """
        discounts = np.where(self.slots.cell_kinds == LEARNT, self.settings.smoothing, 0)
        odds = np.ones(len(bound.corpus.link_lines))
        unused_counts = bound.zero_counts()
        for fold, groups in enumerate(self.fold_groups):
            cell_counts = self._cell_counts_without(fold)
            discounted = np.append((cell_counts - discounts).clip(0), 0)
            parameters = bound.parameters(discounted, self.slots.totals(cell_counts))
            bound.e_step(groups, parameters, odds, unused_counts, use_words=False)
        return bound.posteriors.log_ratios

    def _parameters_without(self, fold: int) -> Parameters:
        """The M-step, with the word counts of every fold but this one."""
        slots, settings = self.slots, self.settings
        counts = self._cell_counts_without(fold)
        probabilities, backoffs = estimates.word_distributions(slots, counts, slots.totals(counts), settings.smoothing)
        return Parameters(
            probabilities, backoffs, self.weights, self.mentions, self.size_factors, settings.nesting, overflows=True
        )

    def _cell_counts_without(self, fold: int) -> Floats:
        others = self.cell_counts.sum(axis=0) - self.cell_counts[fold]
        return others[:-1].clip(0)  # rounding may leave a count just below 0


def _untrained_mixture(corpus: Corpus, slots: Slots, text_words: frozenset[str], settings: Settings) -> Mixture:
    word_counts = np.bincount(corpus.layout.words, minlength=len(corpus.words))
    return Mixture(
        settings,
        Background.of(list(corpus.words), word_counts, settings.contexts),
        slots=list(slots.slots),
        roles=list(slots.roles),
        classes=list(corpus.classes),
        cell_keys=slots.cell_keys,
        counts=zero_counts(settings, slots, len(corpus.classes)),
        slot_totals=np.zeros(len(slots.slots)),
        typical=sparse.csr_array((len(slots.roles), len(corpus.words))),
        text_words=text_words,
    )


def _recurring_text_words(corpus: Corpus) -> frozenset[str]:
    """The words of the records' free text that are common enough to learn. The others are only matched by spelling."""
    records = [facts for facts in corpus.facts if facts.texts]
    record_counts: Counter[Term] = Counter()
    for facts in records:
        record_counts.update({term for _, text in facts.texts for term in terms(text)})
    enough = _RECURRING * len(records)
    return frozenset(term for term, count in record_counts.items() if isinstance(term, str) and count > enough)
