"""How a user's own texts correct the built-in scorer. Only the last step needs answers.

A link's logit starts as the scorer's, s, and passes through these steps:

    words        (1 − trust) s + trust × logit(the mixture's probability) + shift
    competition  factors on the number of links of each line and of each record
    fit          a weighted mean with a linear model of how well the links of this data match
    competition  again, since the linear model knows nothing of it
    answers      a penalised linear model of the errors on the lines that the user has settled

Each step is estimated from the logits that the steps before it give.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import Floats, Ints
from tuplet.core.counting import logit, sigmoid, top_two
from tuplet.core.logistic import logistic_regression
from tuplet.records.answer_weights import BIAS, answer_weights
from tuplet.records.batch import Batch
from tuplet.records.competition import Competition, Factors

# The features that say how well a link matches, whatever its rivals do.
FIT_FEATURES = (
    "cosine",
    "record_coverage",
    "line_coverage",
    "line_numbers",
    "best_value",
    "mean_value",
    "whole_share",
    "bigram_coverage",
)

# The mixture's confidence where it contradicts the scorer: from earning no trust to earning all that it can.
_CONFIDENCE_RANGE = 0.47, 0.68
# The share of the mixture's links that the scorer misses: from a scorer that keeps its weight to one that loses it.
_MISSED_RANGE = 0.45, 0.75
_MOST_WEIGHT = 0.6  # of a correction, against a scorer that keeps its weight
_MIXTURE_MARGIN = 0.01  # keeps the mixture's probabilities away from 0 and 1
_USUAL_FURTHER_LINKS = 0.4  # after a line's first, in the data that the scorer was trained on
_PRIOR_LINKS = 10  # the weight of the prior in every estimate
_LOWEST_THRESHOLD = 0.25


class Evidence(NamedTuple):
    """What is known of each link of a batch."""

    features: Mapping[str, Floats]  # the scorer's input, by name
    logits: Floats  # the scorer's output
    learnt: Floats  # the mixture's probability, or NaN where it has none

    @property
    def fit_design(self) -> Floats:
        """(links, FIT_FEATURES and a constant 1)."""
        columns = [self.features[name] for name in FIT_FEATURES]
        return np.column_stack([*columns, np.ones(len(self.logits), np.float32)])


@dataclass
class Corrections:
    """The parameters of the steps, in their order. The defaults change nothing."""

    trust: float = 0.0
    shift: float = 0.0
    before_fit: Factors = field(default_factory=Factors)
    fit_weights: Floats = field(default_factory=lambda: np.zeros(len(FIT_FEATURES) + 1))  # the last is the bias
    fit_share: float = 0.0
    after_fit: Factors = field(default_factory=Factors)
    answer_weights: dict[str, float] = field(default_factory=dict)
    threshold: float = 0.5

    def probabilities(self, batch: Batch, evidence: Evidence) -> Floats:
        """Each link's probability, after all the steps."""
        logits = self._before_answers(Competition(batch), evidence)
        return sigmoid(self._with_answers(batch, evidence, logits))

    def estimate(self, batch: Batch, evidence: Evidence, validity: float) -> Floats:
        """Set every parameter from these links, and return their probabilities.

        `validity`, from 0 to 1, is how well the mixture passed its test on texts that it had not learnt from.
        """
        if validity:
            self._estimate_words(evidence, validity)

        competition = Competition(batch)
        further_links = _further_links(batch.link_lines, sigmoid(evidence.logits), evidence.features["owned_share"])
        # The mixture has its own prior on the number of links, so only the scorer's share needs this factor.
        further = (further_links / _USUAL_FURTHER_LINKS) ** (1 - self.trust)
        logits, self.before_fit = competition.estimate(self._with_words(evidence), further)

        self._estimate_fit(evidence, logits, batch.answers)
        further_after_fit = min(further, 1) ** self.fit_share
        _, self.after_fit = competition.estimate(self._with_fit(evidence, logits), further_after_fit)

        logits = self._before_answers(competition, evidence)
        if batch.settled.any():
            self.answer_weights = answer_weights(_answer_features(batch, evidence, logits), logits, batch)

        probabilities = sigmoid(self._with_answers(batch, evidence, logits))
        self.threshold = _best_threshold(probabilities)
        return probabilities

    def _before_answers(self, competition: Competition, evidence: Evidence) -> Floats:
        logits = self._with_words(evidence)
        logits = competition.apply(logits, self.before_fit)
        logits = self._with_fit(evidence, logits)
        return competition.apply(logits, self.after_fit)

    def _with_words(self, evidence: Evidence) -> Floats:
        mixture_logits = logit(evidence.learnt, _MIXTURE_MARGIN)
        pooled = (1 - self.trust) * evidence.logits + self.trust * mixture_logits + self.shift
        return np.where(np.isnan(pooled), evidence.logits, pooled)

    def _with_fit(self, evidence: Evidence, logits: Floats) -> Floats:
        linear = evidence.fit_design @ self.fit_weights
        return (1 - self.fit_share) * logits + self.fit_share * linear

    def _with_answers(self, batch: Batch, evidence: Evidence, logits: Floats) -> Floats:
        if not self.answer_weights:
            return logits
        features = _answer_features(batch, evidence, logits)
        return logits + sum(weight * features[name] for name, weight in self.answer_weights.items())

    def _estimate_words(self, evidence: Evidence, validity: float) -> None:
        """Set `trust` and `shift`, from the links that both the scorer and the mixture have scored."""
        in_both = ~np.isnan(evidence.learnt)
        by_scorer = sigmoid(evidence.logits[in_both])
        by_mixture = evidence.learnt[in_both]
        shares_spelling = evidence.features["cosine"][in_both] > 0
        self.trust = validity * _earned_trust(by_scorer * shares_spelling, by_mixture)

        # The scorer knows which links are likeliest, and the mixture knows better how many there are.
        mixture_share = (validity + self.trust) / 2
        expected_links = mixture_share * by_mixture.sum() + (1 - mixture_share) * by_scorer.sum()
        self.shift = _shift_to_expect(self._with_words(evidence)[in_both], expected_links)

    def _estimate_fit(self, evidence: Evidence, logits: Floats, answers: Floats) -> None:
        """Set `fit_share`, and then `fit_weights` by two rounds of self-training."""
        targets = sigmoid(logits)
        n_links = targets.sum()
        self.fit_share = _MOST_WEIGHT * (1 - self.trust) * float(n_links / (n_links + 3 * _PRIOR_LINKS))
        ridge = np.append(np.ones(len(FIT_FEATURES)), 1e-3)  # the bias is all but free
        for _ in range(2):
            targets = np.where(np.isnan(answers), targets, answers)
            self.fit_weights = logistic_regression(evidence.fit_design, targets, ridge)
            targets = sigmoid(self._with_fit(evidence, logits))


def _answer_features(batch: Batch, evidence: Evidence, logits: Floats) -> dict[str, Floats]:
    """All that is known of each link and of its line, on scales without long tails. Model files hold these names."""
    probabilities = sigmoid(logits)
    lines = batch.link_lines
    line_best = top_two(probabilities, lines)[0]
    scorer_features = {name: np.arcsinh(values) for name, values in evidence.features.items()}
    return scorer_features | {
        "logit": logits,
        "scorer": evidence.logits,
        "mixture": np.nan_to_num(logit(evidence.learnt, _MIXTURE_MARGIN)),
        "is_best": (probabilities >= line_best).astype(float),
        "line_best": line_best,
        "line_links": np.log(np.bincount(lines, probabilities) + 0.1)[lines],
        "line_length": np.log1p(batch.line_lengths)[lines],
        BIAS: np.ones(len(logits)),
    }


def _earned_trust(by_scorer: Floats, by_mixture: Floats) -> float:
    """The mixture's weight against the scorer, from the probabilities that each gives the same links.

    The mixture judged each line by what other texts taught. If it has learnt real words, it is confident where it
    contradicts the scorer; words that only go with a topic leave it unsure. Its weight grows further when the scorer
    misses most of its links, as happens when the records hold codes that no text spells.
    """
    added = by_mixture[by_scorer < 0.1]
    removed = 1 - by_mixture[by_scorer > 0.5]
    contradictions = np.concatenate([added, removed])
    confidence = (contradictions**2).sum() / (contradictions.sum() + _PRIOR_LINKS / 2)
    mixture_weight = np.interp(confidence, _CONFIDENCE_RANGE, (0, _MOST_WEIGHT))

    missed_share = added.sum() / (by_mixture.sum() + 1e-9)
    scorer_weight = (1 - mixture_weight) * np.interp(missed_share, _MISSED_RANGE, (1, 2 * _MIXTURE_MARGIN))
    return float(mixture_weight / (mixture_weight + scorer_weight))


def _shift_to_expect(logits: Floats, expected: float) -> float:
    """The number to add to every logit so that the probabilities sum to `expected`, by Newton's method."""
    shift = 0.0
    for _ in range(10):
        probabilities = sigmoid(logits + shift)
        slope = (probabilities * (1 - probabilities)).sum() + 1e-9
        shift += float(np.clip((expected - probabilities.sum()) / slope, -1, 1))
    return shift


def _further_links(lines: Ints, probabilities: Floats, owned_share: Floats) -> float:
    """The mean number of links that a linked line has after its best one.

    A further link counts only by its `owned_share`, the part of its matching words that no better link explains.
    """
    weights = probabilities**2  # or a long list of unlikely candidates would add up to a link
    is_best = weights >= top_two(weights, lines)[0]
    n_further = (weights * owned_share)[~is_best].sum()
    n_best = weights[is_best].sum()
    prior = _PRIOR_LINKS / 2
    return float((n_further + prior * _USUAL_FURTHER_LINKS) / (n_best + prior))


def _best_threshold(probabilities: Floats) -> float:
    """The threshold with the highest expected F1, which is half of that F1.

    Choosing the k likeliest links gives an expected F1 / 2 of (their sum) / (k + the sum of all).
    """
    sure_links = np.ones(_PRIOR_LINKS)  # they keep the threshold near ½ in a small run
    likeliest_first = np.append(sure_links, np.sort(probabilities)[::-1])
    n_chosen = np.arange(1, len(likeliest_first) + 1)
    half_f1 = np.cumsum(likeliest_first) / (n_chosen + likeliest_first.sum())
    return max(float(half_f1.max()), _LOWEST_THRESHOLD)
