"""The probability that a line describes any of its candidates, and does not just share their topic.

Under the null hypothesis a line owes nothing to its own candidates, and *typical* records would explain it as well. A
typical record of a type has, in each role, the mean word distribution of the slots that fill that role. With

    ρ = p(line | one of its candidates) / p(line | a typical record)

as the line's *likelihood ratio*, it describes a candidate with probability 1 / (1 + κ / ρ). Training sets the
*break-even ratio* κ, which a model file keeps as `null_contrast`.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, Mask
from tuplet.records.corpus import ANY_NUMBER, Corpus
from tuplet.records.mixture.estimates import CandidateClass
from tuplet.records.mixture.inference import FREE, ONCE, Tokens
from tuplet.records.mixture.settings import Settings
from tuplet.records.mixture.slots import LEARNT, NUMBER, Role, Slots
from tuplet.records.numbering import Index

_MOST_TYPES = 20  # the most described types stand for all
_LEAST_PROBABILITY = 1e-4  # a cell below this is left out of the typical records
_LARGEST_LOG = 300  # whose exp is far from overflowing


def typical_words(corpus: Corpus, slots: Slots, records: Ints, cell_probabilities: Floats) -> sparse.csr_array:
    """(roles, words): p(word | slot), averaged over the slots that fill each role in `records`, which may repeat."""
    parts = slots.parts
    n_roles, n_slots = len(slots.roles), len(slots.slots)
    record_counts = np.bincount(records, minlength=len(corpus.facts))
    part_counts = np.repeat(record_counts, np.diff(parts.starts)) * parts.shares
    role_slots = sparse.csr_array((part_counts, (parts.roles, parts.slots)), shape=(n_roles, n_slots))
    normaliser = sparse.diags_array(1 / role_slots.sum(axis=1).clip(1e-9)).tocsr()

    probabilities = cell_probabilities[:-1]
    kept = (slots.cell_kinds != NUMBER) & (probabilities > _LEAST_PROBABILITY)
    places = slots.cell_slots[kept], slots.cell_columns[kept]
    slot_words = sparse.csr_array((probabilities[kept], places), shape=(n_slots, len(corpus.words)))
    return normaliser @ role_slots @ slot_words


@dataclass(frozen=True)
class NullModel:
    """A line takes one typical record, whose type is drawn by how often each type was described in training."""

    typical_words: sparse.csr_array  # (roles, words)
    roles: list[Role]
    weights: Floats  # (contexts, roles)
    classes: list[CandidateClass]
    mention_counts: Floats  # (classes, 3)
    number_share: float  # of the training tokens

    def log_ratios(self, corpus: Corpus, tokens: Tokens, lines: Mask) -> Floats:
        """For each of these lines, its log-likelihood under this model less that under the background."""
        types = Index()
        class_types = [types[record_type] for record_type, _ in self.classes]
        role_types = np.array([types[record_type] for record_type, _, _ in self.roles])
        times_described = np.bincount(class_types, self.mention_counts[:, [ONCE, FREE]].sum(axis=1))
        type_priors = (times_described + 1e-9) / (times_described.sum() + 1e-9)

        token_lines = np.repeat(np.arange(corpus.n_lines), np.diff(corpus.layout.token_starts))
        wanted = np.flatnonzero(lines[token_lines])
        unknown_word = self.typical_words.shape[1]
        words = np.minimum(corpus.layout.words[wanted], unknown_word)
        background, contexts = tokens.background[wanted], tokens.contexts[wanted]
        number_lifts = (corpus.shapes[wanted] == ANY_NUMBER) / max(self.number_share, 0.01)  # any number will do

        log_ratios = np.full(corpus.n_lines, -np.inf)
        for record_type in np.argsort(-times_described)[:_MOST_TYPES]:
            numerators = np.ones(len(words))
            denominators = np.ones(len(words))
            for role in np.flatnonzero(role_types == record_type).tolist():
                _, _, kind = self.roles[role]
                lifts = number_lifts if kind == NUMBER else self._word_lifts(role, words, background)
                numerators += self.weights[contexts, role] * lifts
                denominators += self.weights[contexts, role]
            given_type = np.bincount(token_lines[wanted], np.log(numerators / denominators), corpus.n_lines)
            log_ratios = np.logaddexp(log_ratios, np.log(type_priors[record_type]) + given_type)
        return log_ratios[lines]

    def _word_lifts(self, role: int, words: Ints, background: Floats) -> Floats:
        """p(word | role) / background(word) for each token."""
        _, _, kind = self.roles[role]
        probabilities = np.append(self.typical_words[[role]].toarray(), 0)  # the last is for an unknown word
        backoff = max(0, 1 - probabilities.sum()) if kind == LEARNT else 0
        return probabilities[words] / background + backoff


def probability_of_describing(log_likelihood_ratios: Floats, break_even: float) -> Floats:
    """1 / (1 + κ / ρ) for each line."""
    return 1 / (1 + break_even * np.exp(-log_likelihood_ratios.clip(-_LARGEST_LOG)))


def break_even_ratio(log_likelihood_ratios: Floats, lone_share: float, settings: Settings) -> float:
    """κ, from the training lines' log ρ, and the share of those lines that are alone in their group.

    The more lines describe nothing, the more evidence a line needs. Where a group has several lines κ is lower, since
    their competition for the records does most of the work. It also falls toward 0 if even the median line has a low
    ρ, since a low ρ is then no sign of anything.
    """
    likelihood_ratios = np.exp(log_likelihood_ratios.clip(-_LARGEST_LOG, _LARGEST_LOG))
    power = 1 - lone_share / 2
    clarity = min(float(np.median(likelihood_ratios)) / settings.clear_contrast, 1.0)
    return settings.null_contrast * null_rate(likelihood_ratios) ** power * clarity**3


def null_rate(likelihood_ratios: Floats) -> float:
    """The share of lines for which the null hypothesis holds, by EM. Its prior is worth ten lines at a rate of 2%."""
    rate = 0.1
    for _ in range(50):
        null_posteriors = rate / (rate + (1 - rate) * likelihood_ratios)
        rate = (float(null_posteriors.sum()) + 0.2) / (len(likelihood_ratios) + 10)
    return rate
