"""The default method: the built-in scorer, corrected by what the user's texts teach."""

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tuplet.core.arrays import Floats, Ints, Mask, starts
from tuplet.core.counting import logit, sigmoid
from tuplet.progress import Progress
from tuplet.records.batch import WIDE, WIDEST, Batch
from tuplet.records.corpus import Corpus
from tuplet.records.corrections import Corrections, Evidence
from tuplet.records.matching.features import LinkFeatures
from tuplet.records.matching.scorer import Scorer
from tuplet.records.matching.spelling import Frequencies, line_frequencies
from tuplet.records.method import Explain, Scores
from tuplet.records.mixture.settings import Settings
from tuplet.records.privacy import shared_frequencies
from tuplet.text.terms import Term, terms

if TYPE_CHECKING:
    from tuplet.records.mixture.model import Mixture

_WINS = 0.6, 0.8  # from failing the held-out test to passing it. Texts unrelated to their records give about a half.
_MOST_WORK = 20_000_000  # words × values of their candidates, that the mixture learns from


@dataclass
class CorrectedScorer:
    """With no scorer it is the mixture alone, as 0.1.0 saved it. With no mixture, spelling is all that it knows."""

    scorer: Scorer | None
    settings: Settings = field(default_factory=Settings)
    frequencies: Frequencies = field(default_factory=lambda: Frequencies([], np.zeros(0, np.int64), 0))
    mixture: "Mixture | None" = None
    corrections: Corrections = field(default_factory=Corrections)

    @property
    def wide(self) -> int:
        return WIDE if self.scorer else WIDEST

    @property
    def threshold(self) -> float:
        return self.corrections.threshold

    @property
    def trust(self) -> float:
        return self.corrections.trust

    def fit(self, batch: Batch, progress: Progress) -> Scores:
        self.mixture, self.corrections = None, Corrections()
        self.frequencies = line_frequencies(batch.spelling)
        words = _LearntWords(batch)
        evidence, explain_spelling = self._spelt(batch, words)
        self.frequencies = shared_frequencies(batch, self.frequencies)

        # Confirmed links that share no spelling teach what the candidates cannot show, as when all lines have the same.
        unspelt = evidence.features["cosine"][batch.answers == 1] == 0
        is_taught = 2 * unspelt.sum() > len(unspelt)
        lessons = batch.by_line() if is_taught and len(batch.groups) < 2 * self.settings.folds else batch
        sample = _affordable(lessons)
        if sample.sum() >= 2 * self.settings.folds:
            self.mixture = words.fit(lessons, sample, evidence.logits, self.settings, progress)
            words.apply(self.mixture, lessons, ~sample & ~lessons.shortlisted)
            if is_taught:
                words.validity = max(words.validity, len(unspelt) / (len(unspelt) + 2))
        probabilities = self.corrections.estimate(batch, evidence, words.validity)
        if not (self.trust or self.corrections.answer_weights):
            self.mixture = None
        return self._scores(probabilities, explain_spelling, words)

    def score(self, batch: Batch) -> Scores:
        words = _LearntWords(batch)
        if self.mixture:
            words.apply(self.mixture, batch, ~batch.shortlisted)
        elif self.corrections.shift:  # the mixture earned no trust, and left only its count of the links
            words.probabilities[~batch.shortlisted[batch.line_groups[batch.link_lines]]] = 0.5
        if not self.scorer:
            return self._scores(np.nan_to_num(words.probabilities), lambda links: {}, words)
        evidence, explain_spelling = self._spelt(batch, words)
        return self._scores(self.corrections.probabilities(batch, evidence), explain_spelling, words)

    def _spelt(self, batch: Batch, words: "_LearntWords") -> tuple[Evidence, Explain]:
        assert self.scorer
        link_features = LinkFeatures(batch, self.frequencies)
        parts = list(link_features())
        features = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
        return Evidence(features, self.scorer.logits(features), words.probabilities), link_features.evidence

    def _scores(self, probabilities: Floats, explain_spelling: Explain, words: "_LearntWords") -> Scores:
        explanations = [explain_spelling, *words.explanations] if self.mixture else [explain_spelling]
        return Scores(probabilities, probabilities > self.threshold, partial(_all_evidence, explanations))


def _all_evidence(explanations: list[Explain], links: Ints) -> dict[int, set[Term]]:
    evidence: dict[int, set[Term]] = {link: set() for link in links.tolist()}
    for explain in explanations:
        for link, speaking in explain(links).items():
            evidence[link] |= speaking
    return evidence


def _affordable(batch: Batch) -> Mask:
    """The groups that the mixture learns from. A shortlist was chosen by spelling, so it would teach only that."""
    values = np.array([1 + sum(map(len, facts[1:4])) + _text_terms(facts.texts) for facts in batch.learnt_facts])
    group_values = np.diff(starts(values[batch.records])[batch.candidate_starts])
    line_words = np.diff(batch.spelling.line_terms.indptr)[batch.line_numbers]
    work = np.bincount(batch.line_groups, line_words, len(batch.groups)) * group_values * ~batch.shortlisted
    answered = np.isin(np.arange(len(work)), batch.line_groups[np.isin(batch.line_numbers, list(batch.known))])
    order = np.argsort(~answered, kind="stable")
    affordable = np.zeros(len(work), bool)
    affordable[order] = np.cumsum(work[order]) <= _MOST_WORK
    return affordable & (work > 0)


def _text_terms(texts: tuple[tuple[str, str], ...]) -> int:
    return sum(len(terms(text)) for _, text in texts)


def _answers(corpus: Corpus, batch: Batch) -> Floats:
    answers = np.full(len(corpus.real), np.nan)
    answers[corpus.real] = batch.answers
    return answers


class _LearntWords:
    """The mixture's probability for each link of a batch, filled in for some groups at a time."""

    def __init__(self, batch: Batch) -> None:
        self.probabilities = np.full(len(batch.link_lines), np.nan)
        self.explanations: list[Explain] = []
        self.validity = 0.0

    def fit(self, batch: Batch, groups: Mask, logits: Floats, settings: Settings, progress: Progress) -> "Mixture":
        """The scorer says where to start: the root of how much likelier it finds a link than the average one."""
        from tuplet.records.mixture.training import fit_mixture

        part, links = batch.select(groups)
        corpus = Corpus(part, part.learnt_facts, or_nothing=True)
        ratios = np.exp(logits[links] - logit(sigmoid(logits[links]).mean()))
        start = np.ones(len(corpus.real))
        start[corpus.real] = np.sqrt(ratios.clip(0.05, 200))
        half_way = settings.folds * (len(part.groups) // settings.folds // 2)
        decoys = Corpus(part.rotated(half_way), part.learnt_facts, or_nothing=True)
        fitted = fit_mixture(corpus, decoys, start, _answers(corpus, part), settings, progress)
        self._keep(corpus, links, fitted.probabilities, fitted.explain)
        self.validity = float(np.interp(fitted.wins, _WINS, (0, 1)))
        return fitted.mixture

    def apply(self, mixture: "Mixture", batch: Batch, groups: Mask) -> None:
        part, links = batch.select(groups)
        if links.any():
            corpus = Corpus(part, part.learnt_facts, mixture.background.words, or_nothing=True)
            self._keep(corpus, links, *mixture.align(corpus, _answers(corpus, part)))

    def _keep(self, corpus: Corpus, links: Mask, probabilities: Floats, explain: Explain) -> None:
        self.probabilities[links] = probabilities[corpus.real]
        in_corpus = np.full(len(links), -1)
        in_corpus[links] = np.flatnonzero(corpus.real)

        def explain_in_batch(wanted: Ints) -> dict[int, set[Term]]:
            ours = wanted[links[wanted]]
            evidence = explain(in_corpus[ours])
            return {link: evidence[in_corpus[link]] for link in ours.tolist()}

        self.explanations.append(explain_in_batch)
