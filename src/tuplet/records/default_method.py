"""The default method: the built-in scorer, corrected by what the user's texts teach.

It gathers two opinions of each link. The scorer judges by spelling and numbers, and the word mixture by the words that
it learns from the user's texts. `corrections` combines them.
"""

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
from tuplet.records.method import Explain, Scores, no_explanation
from tuplet.records.mixture.settings import Settings
from tuplet.records.privacy import shared_frequencies
from tuplet.records.schema import Facts
from tuplet.text.terms import Term, terms

if TYPE_CHECKING:
    from tuplet.records.mixture.model import Mixture

# The share of held-out lines that the mixture finds likelier under their own candidates than under another text's:
# from a validity of 0 to one of 1. Texts that are unrelated to their records give about a half.
_WIN_SHARES = 0.6, 0.8
_MOST_WORK = 20_000_000  # that the mixture learns from: lines' words × their candidates' values


@dataclass
class CorrectedScorer:
    """A `Method`. With no `scorer` it is the mixture alone, as 0.1.0 saved it. With no `mixture` it knows no words."""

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
        assert self.scorer, "only a loaded model lacks a scorer, and fitting starts from a new one"
        frequencies = line_frequencies(batch.spelling)
        features, explain_spelling = _link_features(batch, frequencies)
        logits = self.scorer.logits(features)
        self.frequencies = shared_frequencies(batch, frequencies)

        learnt = _MixtureScores(batch)
        self.mixture, validity = self._fit_mixture(batch, logits, features["cosine"], learnt, progress)

        self.corrections = Corrections()
        probabilities = self.corrections.estimate(batch, Evidence(features, logits, learnt.probabilities), validity)
        if not (self.trust or self.corrections.answer_weights):  # then nothing reads the mixture
            self.mixture = None
        return self._scores(probabilities, explain_spelling, learnt)

    def score(self, batch: Batch) -> Scores:
        learnt = _MixtureScores(batch)
        if self.mixture:
            learnt.apply(self.mixture, batch, ~batch.shortlisted)
        elif self.corrections.shift:
            # The mixture earned no trust, but its shift still applies to the links that it would have scored.
            learnt.probabilities[~batch.shortlisted[batch.link_groups]] = 0.5
        if not self.scorer:
            return self._scores(np.nan_to_num(learnt.probabilities), no_explanation, learnt)

        features, explain_spelling = _link_features(batch, self.frequencies)
        evidence = Evidence(features, self.scorer.logits(features), learnt.probabilities)
        return self._scores(self.corrections.probabilities(batch, evidence), explain_spelling, learnt)

    def _fit_mixture(
        self, batch: Batch, logits: Floats, cosines: Floats, learnt: "_MixtureScores", progress: Progress
    ) -> tuple["Mixture | None", float]:
        """The mixture, if there is enough to learn from, and its validity from 0 to 1. It fills in `learnt`."""
        # If most confirmed links share no spelling, they teach words that the candidates alone cannot, as when all
        # lines have the same candidates. Each line is then a group of its own, so that there are enough for the folds.
        confirmed_cosines = cosines[batch.answers == 1]
        n_confirmed = len(confirmed_cosines)
        answers_teach_words = 2 * np.count_nonzero(confirmed_cosines == 0) > n_confirmed
        fewest_groups = 2 * self.settings.folds
        if answers_teach_words and len(batch.groups) < fewest_groups:
            batch = batch.by_line()

        training_groups = _training_groups(batch)
        if training_groups.sum() < fewest_groups:
            return None, 0.0
        mixture, win_share = learnt.fit(batch, training_groups, logits, self.settings, progress)
        learnt.apply(mixture, batch, ~training_groups & ~batch.shortlisted)

        validity = float(np.interp(win_share, _WIN_SHARES, (0, 1)))
        if answers_teach_words:
            validity = max(validity, n_confirmed / (n_confirmed + 2))
        return mixture, validity

    def _scores(self, probabilities: Floats, explain_spelling: Explain, learnt: "_MixtureScores") -> Scores:
        explanations = [explain_spelling]
        if self.mixture:
            explanations += learnt.explanations
        return Scores(probabilities, probabilities > self.threshold, partial(_explain_by_all, explanations))


def _link_features(batch: Batch, frequencies: Frequencies) -> tuple[dict[str, Floats], Explain]:
    """The scorer's features of every link, and a function that gives the terms whose spelling matches."""
    link_features = LinkFeatures(batch, frequencies)
    blocks = list(link_features())
    features = {}
    for name in list(blocks[0]):
        features[name] = np.concatenate([block.pop(name) for block in blocks])  # popped, to free the memory
    return features, link_features.evidence


def _explain_by_all(explanations: list[Explain], links: Ints) -> dict[int, set[Term]]:
    evidence: dict[int, set[Term]] = {link: set() for link in links.tolist()}
    for explain in explanations:
        for link, supporting in explain(links).items():
            evidence[link] |= supporting
    return evidence


def _training_groups(batch: Batch) -> Mask:
    """The groups that the mixture learns from: as many as fit in _MOST_WORK, starting with those that have answers.

    A shortlist was chosen by spelling, so it would teach only that, and is left out.
    """
    values_per_record = np.array([_count_values(facts) for facts in batch.learnt_facts])
    values_per_group = np.diff(starts(values_per_record[batch.records])[batch.candidate_starts])
    words_per_group = np.bincount(batch.line_groups, batch.line_lengths, len(batch.groups))
    work = words_per_group * values_per_group * ~batch.shortlisted

    has_answers = np.zeros(len(batch.groups), bool)
    has_answers[batch.line_groups[np.isin(batch.line_numbers, list(batch.known))]] = True
    order = np.argsort(~has_answers, kind="stable")
    affordable = np.zeros(len(batch.groups), bool)
    affordable[order] = np.cumsum(work[order]) <= _MOST_WORK
    return affordable & (work > 0)


def _count_values(facts: Facts) -> int:
    """One for the type, one for each field, and one for each term of free text."""
    n_fields = len(facts.categories) + len(facts.numbers) + len(facts.texts)
    return 1 + n_fields + sum(len(terms(text)) for _, text in facts.texts)


class _MixtureScores:
    """The mixture's probability for each link of a batch, filled in for some groups at a time. The rest are NaN.

    The mixture reads a `Corpus` of those groups, which has other numbers for the links, and links to the null record.
    """

    def __init__(self, batch: Batch) -> None:
        self.probabilities = np.full(batch.n_links, np.nan)
        self.explanations: list[Explain] = []

    def fit(
        self, batch: Batch, groups: Mask, logits: Floats, settings: Settings, progress: Progress
    ) -> tuple["Mixture", float]:
        """Learn from these groups and score them. Returns the mixture, and its share of wins on held-out lines."""
        from tuplet.records.mixture.training import fit_mixture

        selected, links = batch.select(groups)
        corpus = Corpus(selected, selected.learnt_facts, or_nothing=True)

        # The scorer says where to start: the square root of each link's odds, over those of the average link.
        odds_ratios = np.exp(logits[links] - logit(sigmoid(logits[links]).mean()))
        initial_odds = np.ones(len(corpus.real))
        initial_odds[corpus.real] = np.sqrt(odds_ratios.clip(0.05, 200))

        # For the held-out test, lines get the candidates of a distant group. A multiple of the folds keeps the fold.
        half_way = settings.folds * (len(selected.groups) // settings.folds // 2)
        decoys = Corpus(selected.rotated(half_way), selected.learnt_facts, or_nothing=True)

        fitted = fit_mixture(corpus, decoys, initial_odds, _corpus_answers(corpus, selected), settings, progress)
        self._store(corpus, links, fitted.probabilities, fitted.explain)
        return fitted.mixture, fitted.wins

    def apply(self, mixture: "Mixture", batch: Batch, groups: Mask) -> None:
        """Score these groups with a fitted mixture."""
        selected, links = batch.select(groups)
        if links.any():
            corpus = Corpus(selected, selected.learnt_facts, mixture.background.words, or_nothing=True)
            probabilities, explain = mixture.align(corpus, _corpus_answers(corpus, selected))
            self._store(corpus, links, probabilities, explain)

    def _store(self, corpus: Corpus, links: Mask, probabilities: Floats, explain: Explain) -> None:
        """Keep the corpus's results, under the numbers of the batch's `links`."""
        self.probabilities[links] = probabilities[corpus.real]
        corpus_numbers = np.full(len(links), -1)
        corpus_numbers[links] = np.flatnonzero(corpus.real)

        def explain_in_batch(wanted: Ints) -> dict[int, set[Term]]:
            in_corpus = wanted[links[wanted]]
            evidence = explain(corpus_numbers[in_corpus])
            return {link: evidence[corpus_numbers[link]] for link in in_corpus.tolist()}

        self.explanations.append(explain_in_batch)


def _corpus_answers(corpus: Corpus, batch: Batch) -> Floats:
    """`batch.answers`, with NaN for each link to the null record."""
    answers = np.full(len(corpus.real), np.nan)
    answers[corpus.real] = batch.answers
    return answers
