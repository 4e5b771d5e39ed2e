"""Fit the word mixture by EM."""

import numpy as np

from tuplet.core.arrays import Floats, Ints
from tuplet.progress import Progress
from tuplet.records.corpus import Corpus, Explain
from tuplet.records.first_guess import first_guess
from tuplet.records.inference import Parameters
from tuplet.records.mixture import CERTAIN, Mixture, View, size_factors
from tuplet.records.settings import Settings
from tuplet.text.terms import Term

_USUAL_SHARE, _USUAL_LINES = 0.02, 10  # a prior on the share of lines that describe nothing, and its weight


def fit_mixture(corpus: Corpus, known: Ints, settings: Settings, progress: Progress) -> tuple[Mixture, Floats, Explain]:
    """The model, each link's probability, and how to explain some. No scenario is judged by counts of its own."""
    total = settings.seeded_rounds + settings.rounds + 1
    progress.update("Learning", 0, total)
    guess = first_guess(corpus, settings)
    word_counts = np.bincount(corpus.layout.words, minlength=len(corpus.words))
    model = Mixture(settings, list(corpus.words), word_counts)
    view = View(corpus, model, own_tokens=True)
    slots = view.slots
    model.slots, model.roles, model.classes, model.cell_keys = (
        list(slots.slots),
        list(slots.roles),
        list(view.classes),
        slots.keys,
    )
    model.counts = view.no_counts()

    n_scenarios = len(corpus.layout.line_starts) - 1
    rate = min(0.5, corpus.n_lines / len(corpus.layout.records))  # as if each line described one record
    mentions = np.tile([1 - rate, 0.9 * rate, 0.1 * rate], (len(view.classes), 1))
    sizes = np.array([settings.guess_nothing] + [1.0] * settings.shortlist)
    by_fold = np.zeros((settings.folds, len(slots.keys) + 1))

    def without(fold: int) -> Parameters:
        others = (by_fold.sum(axis=0) - by_fold[fold])[:-1].clip(0)
        return Parameters(
            *view.chances(others, np.bincount(slots.cell_slots, others, len(slots.slots))), weights, mentions, sizes
        )

    def explain(links: Ints) -> dict[int, set[Term]]:
        folds = corpus.line_scenarios[corpus.link_lines[links]] % settings.folds
        parts = (view.evidence(without(fold), links[folds == fold]) for fold in range(settings.folds))
        return {link: found for part in parts for link, found in part.items()}

    for round_ in range(-settings.seeded_rounds, settings.rounds + 1):
        if round_ < 0:
            odds = guess * (1 - rate) / rate * corpus.n_lines / n_scenarios
        else:  # the last round is the answer, which a saved model must be able to give without a guess
            odds = (guess + 0.01) ** (settings.anchor * (round_ < settings.rounds))
            mentions = view.mentions(typed=round_ > settings.untyped_rounds)
            sizes = size_factors(model.counts) if round_ >= settings.untyped_rounds else sizes
        odds[known] = CERTAIN
        weights, counts = view.weights(), view.no_counts()
        for fold, own in enumerate(by_fold):
            own[:] = 0
            scenarios = np.arange(fold, n_scenarios, settings.folds)
            view.expect(scenarios, without(fold), odds, round_ >= 0, counts._replace(cells=own))
        if round_ < settings.rounds:
            model.counts = counts._replace(cells=by_fold.sum(axis=0))
        progress.update("Learning", round_ + settings.seeded_rounds + 1, total)

    records, contrasts = corpus.layout.records, np.zeros(corpus.n_lines)
    model.typical = view.typical(records, view.parameters().chances)
    record_folds = np.repeat(np.arange(n_scenarios), np.diff(corpus.layout.candidate_starts)) % settings.folds
    for fold in range(settings.folds):
        lines = corpus.line_scenarios % settings.folds == fold
        contrasts[lines] = view.contrasts(view.typical(records[record_folds != fold], without(fold).chances), lines)
    offered = np.diff(corpus.layout.link_starts) * np.diff(corpus.layout.token_starts) > 0
    model.chatter = _chatter(np.exp(contrasts[offered].clip(-300, 300)), settings)
    probabilities = view.probabilities(contrasts)
    kept = model.counts.cells[:-1] > 1e-3
    model.cell_keys, model.counts = (
        model.cell_keys[kept],
        model.counts._replace(cells=np.append(model.counts.cells[:-1][kept], 0)),
    )
    model.words = _without_private_words(corpus)
    return model, probabilities, explain


def _without_private_words(corpus: Corpus) -> list[Term]:
    """The vocabulary, with a placeholder for each word or number that only one text has."""
    token_scenarios = np.repeat(corpus.line_scenarios, np.diff(corpus.layout.token_starts))
    sightings = np.unique(token_scenarios << 32 | corpus.layout.words)
    texts = np.bincount(sightings & 0xFFFFFFFF, minlength=len(corpus.words))
    return [f"<{number}>" if texts[number] == 1 else word for word, number in corpus.words.items()]


def _chatter(contrasts: Floats, settings: Settings) -> float:
    """The contrast that gives a line even odds of describing a candidate, rather than talking round one.

    It grows with the share of lines that owe nothing to their candidates, found by EM. It fades where even a
    typical line has little contrast, since a low one is then no sign of anything.
    """
    share = 0.1
    for _ in range(50):
        idle = float(np.sum(share / (share + (1 - share) * contrasts)))
        share = (idle + _USUAL_SHARE * _USUAL_LINES) / (len(contrasts) + _USUAL_LINES)
    clarity = min(float(np.median(contrasts)) / settings.clear_contrast, 1.0)
    return settings.chatter * share**0.5 * clarity**3
