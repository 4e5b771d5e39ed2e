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
from tuplet.records.answers import BIAS, answer_weights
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

_SURENESS = 0.47, 0.68  # of the mixture where it contradicts the scorer: from earning no trust to earning it all
_UNSPELT_SHARE = 0.45, 0.75  # of the mixture's links: from a scorer that sees enough to one that is blind
_WEIGHT = 0.6  # of a correction, at most, against a scorer that sees
_DOUBT = 0.01  # of the mixture, even where it is sure
_USUAL_FURTHER = 0.4  # links after a line's first, in the data that the scorer was trained on
_FEW = 10  # links: the weight of the prior in every estimate
_LOWEST_THRESHOLD = 0.25


class Evidence(NamedTuple):
    """For each link of a batch."""

    features: Mapping[str, Floats]
    logits: Floats  # the scorer's
    learnt: Floats  # the mixture's probability, or NaN where it has none

    @property
    def fit(self) -> Floats:
        """(links, FIT_FEATURES and a 1)."""
        ones = np.ones(len(self.logits), np.float32)
        return np.column_stack([*(self.features[name] for name in FIT_FEATURES), ones])


@dataclass
class Corrections:
    """The defaults change nothing."""

    trust: float = 0.0
    shift: float = 0.0
    before_fit: Factors = field(default_factory=Factors)
    fit_weights: Floats = field(default_factory=lambda: np.zeros(len(FIT_FEATURES) + 1))  # the last is the bias
    fit_share: float = 0.0
    after_fit: Factors = field(default_factory=Factors)
    answer_weights: dict[str, float] = field(default_factory=dict)
    threshold: float = 0.5

    def probabilities(self, batch: Batch, evidence: Evidence) -> Floats:
        return sigmoid(self._with_answers(batch, evidence, self._settled(Competition(batch), evidence)))

    def estimate(self, batch: Batch, evidence: Evidence, validity: float) -> Floats:
        """Set every correction from these links, and give their probabilities.

        `validity`, from 0 to 1, is how well the mixture passed its test on texts that it had not learnt from.
        """
        if validity:
            self._estimate_words(evidence, validity)
        further_links = _further_links(batch.link_lines, sigmoid(evidence.logits), evidence.features["owned_share"])
        further = (further_links / _USUAL_FURTHER) ** (1 - self.trust)
        competition = Competition(batch)
        logits, self.before_fit = competition.settle(self._with_words(evidence), Factors(further), estimate=True)

        self._estimate_fit(evidence, logits, batch.answers)
        diluted = Factors(min(further, 1) ** self.fit_share)
        _, self.after_fit = competition.settle(self._with_fit(evidence, logits), diluted, estimate=True)
        logits = self._settled(competition, evidence)

        if batch.settled.any():
            self.answer_weights = answer_weights(_answer_features(batch, evidence, logits), logits, batch)
        probabilities = sigmoid(self._with_answers(batch, evidence, logits))
        self.threshold = _best_threshold(probabilities)
        return probabilities

    def _settled(self, competition: Competition, evidence: Evidence) -> Floats:
        logits, _ = competition.settle(self._with_words(evidence), self.before_fit)
        logits, _ = competition.settle(self._with_fit(evidence, logits), self.after_fit)
        return logits

    def _estimate_words(self, evidence: Evidence, validity: float) -> None:
        learns = ~np.isnan(evidence.learnt)
        spelt, learnt = sigmoid(evidence.logits[learns]), evidence.learnt[learns]
        shares_a_gram = evidence.features["cosine"][learns] > 0
        self.trust = validity * _earned_trust(spelt * shares_a_gram, learnt)
        # The scorer knows which links are likeliest, and the mixture knows better how many there are.
        share = (validity + self.trust) / 2
        expected = share * learnt.sum() + (1 - share) * spelt.sum()
        self.shift = _shift_to_expect(self._with_words(evidence)[learns], expected)

    def _estimate_fit(self, evidence: Evidence, logits: Floats, answers: Floats) -> None:
        """Two rounds of self-training."""
        targets = sigmoid(logits)
        self.fit_share = _WEIGHT * (1 - self.trust) * float(targets.sum() / (targets.sum() + 3 * _FEW))
        for _ in range(2):
            targets = np.where(np.isnan(answers), targets, answers)
            self.fit_weights = logistic_regression(evidence.fit, targets, np.append(np.ones(len(FIT_FEATURES)), 1e-3))
            targets = sigmoid(self._with_fit(evidence, logits))

    def _with_words(self, evidence: Evidence) -> Floats:
        pooled = (1 - self.trust) * evidence.logits + self.trust * logit(evidence.learnt, _DOUBT) + self.shift
        return np.where(np.isnan(pooled), evidence.logits, pooled)

    def _with_fit(self, evidence: Evidence, logits: Floats) -> Floats:
        linear = evidence.fit @ self.fit_weights
        return (1 - self.fit_share) * logits + self.fit_share * linear

    def _with_answers(self, batch: Batch, evidence: Evidence, logits: Floats) -> Floats:
        features = _answer_features(batch, evidence, logits) if self.answer_weights else {}
        return logits + sum(weight * features[name] for name, weight in self.answer_weights.items())


def _answer_features(batch: Batch, evidence: Evidence, logits: Floats) -> dict[str, Floats]:
    """All that is known of a link and of its line, on scales without long tails."""
    probabilities, lines = sigmoid(logits), batch.link_lines
    line_best = top_two(probabilities, lines)[0]
    line_lengths = np.diff(batch.spelling.line_terms.indptr)[batch.line_numbers]
    return {name: np.arcsinh(values) for name, values in evidence.features.items()} | {
        "logit": logits,
        "scorer": evidence.logits,
        "mixture": np.nan_to_num(logit(evidence.learnt, _DOUBT)),
        "is_best": (probabilities >= line_best).astype(float),
        "line_best": line_best,
        "line_links": np.log(np.bincount(lines, probabilities) + 0.1)[lines],
        "line_length": np.log1p(line_lengths)[lines],
        BIAS: np.ones(len(logits)),
    }


def _earned_trust(spelt: Floats, learnt: Floats) -> float:
    """How sure the mixture is where it contradicts the scorer, each line being judged by what other texts taught.

    Words that only go with a topic leave it unsure. The fewer of its links the scorer can see, the more that gives way.
    """
    added, struck = learnt[spelt < 0.1], 1 - learnt[spelt > 0.5]
    contradictions = np.concatenate([added, struck])
    sureness = (contradictions**2).sum() / (contradictions.sum() + _FEW / 2)
    earned = np.interp(sureness, _SURENESS, (0, _WEIGHT))
    sight = np.interp(added.sum() / (learnt.sum() + 1e-9), _UNSPELT_SHARE, (1, 2 * _DOUBT))
    return float(earned / (earned + (1 - earned) * sight))


def _shift_to_expect(logits: Floats, expected: float) -> float:
    """What to add to every logit, so that the probabilities sum to `expected`. By Newton's method."""
    shift = 0.0
    for _ in range(10):
        probabilities = sigmoid(logits + shift)
        slope = (probabilities * (1 - probabilities)).sum() + 1e-9
        shift += float(np.clip((expected - probabilities.sum()) / slope, -1, 1))
    return shift


def _further_links(lines: Ints, probabilities: Floats, own_share: Floats) -> float:
    """For each line's best link, how many others it has that rest on words of their own.

    Probabilities are squared, or a long list of unlikely candidates would add up to a link.
    """
    probabilities = probabilities**2
    is_best = probabilities >= top_two(probabilities, lines)[0]
    further = (probabilities * own_share)[~is_best].sum()
    prior = _FEW / 2
    return float((further + prior * _USUAL_FURTHER) / (probabilities[is_best].sum() + prior))


def _best_threshold(probabilities: Floats) -> float:
    """Half the highest F1 that the probabilities expect, which is the threshold that gives it."""
    falling = np.append(np.ones(_FEW), np.sort(probabilities)[::-1])  # a few sure links keep it near ½ in a small run
    half_f1 = np.cumsum(falling) / (np.arange(1, len(falling) + 1) + falling.sum())
    return max(float(half_f1.max()), _LOWEST_THRESHOLD)
