"""Fit the word mixture by EM. No group is ever judged by word counts of its own."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, Mask
from tuplet.progress import Progress
from tuplet.records.corpus import ANY_NUMBER, START, Corpus
from tuplet.records.method import Explain
from tuplet.records.mixture.first_guess import first_guess
from tuplet.records.mixture.inference import Counts, Parameters
from tuplet.records.mixture.model import Background, Mixture, View, no_counts, size_factors, with_answers
from tuplet.records.mixture.settings import Settings
from tuplet.records.mixture.slots import LEARNT, NUMBER, Slots, parts
from tuplet.records.privacy import shared_keys
from tuplet.text.terms import Term, terms

_RECURRING = 0.02  # of the records with free text
_SEEDED_ROUNDS = 2  # with the links held at the first guess: one for the words, and one for the weights


class Fitted(NamedTuple):
    mixture: Mixture
    probabilities: Floats  # by link
    explain: Explain
    wins: float  # the share of lines that their own candidates predict better than another text's do


def fit_mixture(
    corpus: Corpus, decoys: Corpus, start: Floats, answers: Floats, settings: Settings, progress: Progress
) -> Fitted:
    """`decoys` has the same lines, beside the candidates of other groups of their folds.

    `start` multiplies the first guess's odds of each link, and `answers` holds the user's: 1, 0 or NaN.
    """
    steps = _SEEDED_ROUNDS + settings.rounds + 1
    progress.update("Learning", 0, steps)
    training = _Training(corpus, settings)
    guess = first_guess(corpus, training.model.text_words, settings) * start

    for round_ in range(_SEEDED_ROUNDS):
        training.model.counts = training.expect(with_answers(training.holding(guess), answers), listen=False)
        progress.update("Learning", round_ + 1, steps)
    for round_ in range(settings.rounds):
        # A type that could set its own rate of mention from the start would crowd out the others.
        settled = round_ - settings.rounds // 2
        training.update_prior(typed=settled > 0, sized=settled >= 0)
        training.model.counts = training.expect(with_answers((guess + 0.01) ** settings.anchor, answers))
        progress.update("Learning", _SEEDED_ROUNDS + round_ + 1, steps)

    # The last round has no guess and no answers: it is what a saved model would say, which answers can then judge.
    training.update_prior(typed=True, sized=True)
    training.expect(np.ones(len(guess)))
    probabilities = training.finish()
    progress.update("Learning", steps, steps)
    return Fitted(_without_private(training.view), probabilities, training.explain, training.wins(decoys))


class _Training:
    """A mixture's counts, with those of its cells kept by fold."""

    def __init__(self, corpus: Corpus, settings: Settings) -> None:
        self.corpus, self.settings = corpus, settings
        text_words = _recurring_text_words(corpus)
        self.slots = slots = Slots(corpus, partial(parts, text_words=text_words))
        word_counts = np.bincount(corpus.layout.words, minlength=len(corpus.words))
        self.model = Mixture(
            settings,
            Background.of(list(corpus.words), word_counts, settings.contexts),
            slots=list(slots.slots),
            roles=list(slots.roles),
            classes=list(corpus.classes),
            cell_keys=slots.keys,
            counts=no_counts(settings, len(slots.keys), len(slots.roles), len(corpus.classes)),
            slot_totals=np.zeros(len(slots.slots)),
            typical=sparse.csr_array((len(slots.roles), len(corpus.words))),
            text_words=text_words,
        )
        self.view = View(corpus, self.model, slots, counted=True)
        self.by_fold = np.zeros((settings.folds, len(slots.keys) + 1))
        self.rate = min(0.5, corpus.n_lines / len(corpus.layout.records))  # as if each line described one record
        self.mentions = np.tile([1 - self.rate, 0.9 * self.rate, 0.1 * self.rate], (len(corpus.classes), 1))
        self.sizes = np.array([settings.guess_nothing] + [1.0] * settings.shortlist)
        self.weights = self.view.weights()

    def holding(self, odds: Floats) -> Floats:
        """The factors that cancel the first prior, and leave the links with these odds."""
        return odds * (1 - self.rate) / self.rate * self.corpus.n_lines / self.corpus.n_groups

    def update_prior(self, typed: bool, sized: bool) -> None:
        self.mentions = self.view.mentions(typed)
        if sized:
            self.sizes = size_factors(self.model.counts)

    def without(self, fold: int) -> Parameters:
        others = self._others(fold)
        chances, leftovers = self.view.chances(others, self._slot_totals(others))
        return Parameters(chances, leftovers, self.weights, self.mentions, self.sizes, self.settings.nesting, True)

    def expect(self, odds: Floats, listen: bool = True) -> Counts:
        self.weights, counts = self.view.weights(), self.view.no_counts()
        for fold, own in enumerate(self.by_fold):
            own[:] = 0
            groups = np.arange(fold, self.corpus.n_groups, self.settings.folds)
            self.view.expect(groups, self.without(fold), odds, listen, counts._replace(cells=own))
        return counts._replace(cells=self.by_fold.sum(axis=0))

    def finish(self) -> Floats:
        """Learn when to abstain, and give each link's probability."""
        corpus, view, folds = self.corpus, self.view, self.settings.folds
        records = corpus.layout.records
        self.model.slot_totals = self._slot_totals(self.model.counts.cells[:-1])
        whole = view.parameters(self.model.counts.cells, self.model.slot_totals)
        self.model.typical = view.typical(records, whole.chances)
        record_folds = np.repeat(np.arange(corpus.n_groups), np.diff(corpus.layout.candidate_starts)) % folds
        contrasts = np.zeros(corpus.n_lines)
        for fold in range(folds):
            typical = view.typical(records[record_folds != fold], self.without(fold).chances)
            lines = corpus.line_groups % folds == fold
            contrasts[lines] = view.contrasts(typical, lines)
        offered = np.diff(corpus.layout.link_starts) * np.diff(corpus.layout.token_starts) > 0
        lone_share = float(np.mean(np.diff(corpus.layout.line_starts)[corpus.line_groups] == 1))
        self.model.null_contrast = _null_contrast(np.exp(contrasts[offered].clip(-300, 300)), lone_share, self.settings)
        return view.probabilities(contrasts)

    def wins(self, decoys: Corpus) -> float:
        """A tie counts as half.

        A word that meets a value by chance in two folds confirms itself, so the first sightings do not count.
        """
        margins = self._support(self.view) - self._support(
            View(decoys, self.model, self.model.slots_of(decoys), counted=True)
        )
        return float(np.mean(np.sign(margins.round(3)) + 1) / 2)

    def _support(self, view: View) -> Floats:
        odds, counts = np.ones(len(view.corpus.link_lines)), view.no_counts()
        by_chance = self.settings.smoothing * (self.slots.kinds[self.slots.cell_slots] == LEARNT)
        for fold in range(self.settings.folds):
            others = self._others(fold)
            parameters = view.parameters(np.append((others - by_chance).clip(0), 0), self._slot_totals(others))
            view.expect(np.arange(fold, view.corpus.n_groups, self.settings.folds), parameters, odds, False, counts)
        return view.support

    def explain(self, links: Ints) -> dict[int, set[Term]]:
        link_folds = self.corpus.line_groups[self.corpus.link_lines[links]] % self.settings.folds
        evidence = {}
        for fold in range(self.settings.folds):
            evidence.update(self.view.evidence(self.without(fold), links[link_folds == fold]))
        return evidence

    def _others(self, fold: int) -> Floats:
        """The cells' counts in every other fold."""
        return (self.by_fold.sum(axis=0) - self.by_fold[fold])[:-1].clip(0)

    def _slot_totals(self, cells: Floats) -> Floats:
        return np.bincount(self.slots.cell_slots, cells, len(self.slots.slots))


def _recurring_text_words(corpus: Corpus) -> frozenset[str]:
    """The words of the records' free text that are common enough to learn. The others are only matched by spelling."""
    with_text = [facts.texts for facts in corpus.facts if facts.texts]
    counts = Counter(word for texts in with_text for word in {term for _, text in texts for term in terms(text)})
    return frozenset(
        word for word, count in counts.items() if isinstance(word, str) and count > _RECURRING * len(with_text)
    )


def _null_contrast(contrasts: Floats, lone_share: float, settings: Settings) -> float:
    """The contrast that gives a line even odds of describing a candidate, rather than talking round one.

    It grows with the share of lines that owe nothing to their candidates, found by EM. It fades where even a
    typical line has little contrast, since a low one is then no sign of anything. Where lines come several to
    a text it grows more slowly, as their competition for the records does most of the work.
    """
    null_rate = 0.1
    for _ in range(50):
        null_lines = float(np.sum(null_rate / (null_rate + (1 - null_rate) * contrasts)))
        null_rate = (null_lines + 0.2) / (len(contrasts) + 10)
    clarity = min(float(np.median(contrasts)) / settings.clear_contrast, 1.0)
    power = 1 - lone_share / 2
    return settings.null_contrast * null_rate**power * clarity**3


def _without_private(view: View) -> Mixture:
    """The model, less every word and every value that only one text has, and the slots that hold no counts."""
    corpus, model, slots = view.corpus, view.model, view.slots
    token_texts = np.repeat(corpus.line_texts, np.diff(corpus.layout.token_starts))
    words = shared_keys(token_texts, corpus.layout.words, len(corpus.words))
    words[[START, ANY_NUMBER]] = True
    present = slots.occurrences(corpus, slots.emitters.slots, len(slots.slots))[corpus.line_groups].tocoo()
    shared = shared_keys(corpus.line_texts[present.row], present.col, len(slots.slots))
    kept_slots = (slots.kinds == NUMBER) | ((slots.kinds == LEARNT) & shared)

    is_relation = slots.kinds[slots.cell_slots] == NUMBER
    cell_words = np.where(is_relation, START, slots.cell_columns)
    cells = kept_slots[slots.cell_slots] & words[cell_words] & (model.counts.cells[:-1] > 1e-3)
    columns = np.where(is_relation, slots.cell_columns, _renumbered(words)[cell_words])
    keys = _renumbered(kept_slots)[slots.cell_slots] << 32 | columns

    background = model.background
    kept = [slot for slot, is_kept in zip(model.slots, kept_slots, strict=True) if is_kept]
    return replace(
        model,
        background=background._replace(
            words=[word for word, is_kept in zip(background.words, words, strict=True) if is_kept],
            counts=background.counts[words],
            contexts=background.contexts[words],
        ),
        slots=kept,
        text_words=model.text_words and model.text_words.intersection(key for _, key in kept),
        cell_keys=keys[cells],
        counts=model.counts._replace(cells=np.append(model.counts.cells[:-1][cells], 0)),
        slot_totals=model.slot_totals[kept_slots],
        typical=model.typical[:, np.flatnonzero(words)],
    )


def _renumbered(kept: Mask) -> Ints:
    return np.cumsum(kept) - 1
