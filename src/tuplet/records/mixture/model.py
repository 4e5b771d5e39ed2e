"""A word mixture as it is saved, and the same mixture bound to the corpus that it aligns or learns from."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, Mask, starts
from tuplet.records.corpus import ANY_NUMBER, NOTHING, START, Corpus
from tuplet.records.method import Explain
from tuplet.records.mixture import estimates, inference
from tuplet.records.mixture.abstaining import NullModel, probability_of_describing
from tuplet.records.mixture.estimates import CandidateClass
from tuplet.records.mixture.inference import Candidates, Counts, Inputs, Parameters, Posteriors, Tokens
from tuplet.records.mixture.settings import Settings
from tuplet.records.mixture.slots import Role, Slot, Slots, record_parts
from tuplet.records.numbering import Index
from tuplet.records.schema import Facts
from tuplet.text.terms import Term

_CERTAIN = 1e12  # the odds of a link that the user has confirmed
_UNSEEN_WORDS = 200  # added to the background's total, so that a word is rare even in a corpus of a few lines

# The contexts that every model has. After them comes one for each of the commonest words.
_AFTER_RARE_WORD, _AT_START, _AFTER_NUMBER = range(3)
_FIXED_CONTEXTS = 3


class Background(NamedTuple):
    """The words of the training texts, with their frequencies."""

    words: list[Term]
    counts: Ints  # by word
    total: float  # of the smoothed counts, including those of words that were pruned
    number_share: float  # the share of tokens that are numbers
    contexts: Ints  # by word: the context that it gives the next word

    @classmethod
    def of(cls, words: list[Term], counts: Ints, n_contexts: int) -> "Background":
        """The background of these counts, in which the `n_contexts` commonest words each give their own context."""
        is_number = np.array([isinstance(word, float) for word in words])
        commonest = np.argsort(-np.where(is_number, 0, counts), kind="stable")[:n_contexts]
        own_contexts = _FIXED_CONTEXTS + np.arange(len(commonest))
        contexts = np.full(len(words), _AFTER_RARE_WORD, np.int32)
        contexts[commonest] = np.where(counts[commonest] > 0, own_contexts, _AFTER_RARE_WORD)
        contexts[START] = _AT_START
        contexts[ANY_NUMBER] = _AFTER_NUMBER

        total = counts.sum() + 0.5 * len(words) + _UNSEEN_WORDS
        number_share = counts[is_number].sum() / counts.sum()
        return cls(words, counts, float(total), float(number_share), contexts)

    def tokens(self, corpus: Corpus, in_training: bool) -> Tokens:
        """Each token's probability and context. A token that was `in_training` is left out of its own word's count."""
        new_words = (0, len(corpus.words) - len(self.words))
        counts = np.pad(self.counts, new_words)[corpus.layout.words]
        if in_training:
            counts = counts - 1
        contexts = np.pad(self.contexts, new_words)[corpus.previous]
        return Tokens((counts + 0.5) / self.total, contexts)


@dataclass(repr=False)
class Mixture:
    """Vocabularies and expected counts, from which the parameters follow. The names are keys of model files."""

    settings: Settings
    background: Background
    slots: list[Slot]
    roles: list[Role]
    classes: list[CandidateClass]
    cell_keys: Ints  # rising
    counts: Counts
    slot_totals: Floats  # by slot: the counts of its cells, including those that were pruned
    typical: sparse.csr_array  # (roles, words): see `abstaining.typical_words`
    text_words: frozenset[str] | None  # the words of free text that have slots, or None for all
    null_contrast: float = 0.0  # see `abstaining.break_even_ratio`
    overflows: bool = True  # whether a line may get further shortlists, which in 0.1.0 it could not

    def __repr__(self) -> str:
        return f"<Mixture of {len(self.background.words):,} words and {len(self.slots):,} slots>"

    def align(self, corpus: Corpus, answers: Floats) -> tuple[Floats, Explain]:
        """Each link's probability, and a function that explains links.

        `corpus` must continue this model's vocabulary. `answers` holds the user's for each link: 1, 0 or NaN.
        """
        bound = BoundMixture(self, corpus, self.slots_of(corpus))
        parameters = bound.parameters(self.counts.cells, self.slot_totals)
        odds = with_answers(np.ones(len(answers)), answers)
        bound.e_step(np.arange(corpus.n_groups), parameters, odds, bound.zero_counts())
        log_likelihood_ratios = bound.log_likelihood_ratios(self.typical, np.ones(corpus.n_lines, bool))
        return bound.link_probabilities(log_likelihood_ratios), partial(bound.evidence, parameters)

    def slots_of(self, corpus: Corpus) -> Slots:
        """The slots of a corpus, where those that this model knows keep their numbers."""
        return Slots(corpus, partial(record_parts, text_words=self.text_words), self.slots, self.roles)


class BoundMixture:
    """A mixture with one corpus: the arrays that the E-step reads, and the posteriors that it last filled in.

    The corpus may have words, slots, roles and classes that the mixture lacks. Those start from the priors.
    """

    def __init__(self, mixture: Mixture, corpus: Corpus, slots: Slots, *, in_training: bool = False) -> None:
        self.mixture = mixture
        self.corpus = corpus
        self.slots = slots
        self.classes = Index(mixture.classes)
        class_numbers = np.array([self.classes[key] for key in corpus.classes], dtype=np.int32)
        self.candidates = Candidates(class_numbers[corpus.candidate_classes], *_numbered_values(corpus.facts))
        self.tokens = mixture.background.tokens(corpus, in_training)
        self.posteriors = Posteriors(np.zeros(len(corpus.link_lines)), np.zeros(corpus.n_lines))

    def zero_counts(self) -> Counts:
        return zero_counts(self.mixture.settings, self.slots, len(self.classes))

    def role_weights(self) -> Floats:
        return estimates.role_weights(self.mixture.counts, self.slots.roles, self.mixture.settings.first_weight)

    def parameters(self, cell_counts: Floats, slot_totals: Floats) -> Parameters:
        """The M-step, for this corpus. The two arguments stand for the mixture's own, and are numbered as those are."""
        mixture, slots, settings = self.mixture, self.slots, self.mixture.settings
        places = np.searchsorted(mixture.cell_keys, slots.cell_keys)
        is_known = np.append(mixture.cell_keys, -1)[places] == slots.cell_keys
        counts = np.where(is_known, cell_counts[places], 0)
        totals = np.pad(slot_totals, (0, len(slots.slots) - len(mixture.slots)))
        cell_probabilities, backoffs = estimates.word_distributions(slots, counts, totals, settings.smoothing)
        return Parameters(
            cell_probabilities,
            backoffs,
            weights=self.role_weights(),
            mentions=estimates.class_mentions(mixture.counts, self.classes, settings.smoothing),
            size_factors=estimates.size_factors(mixture.counts),
            nesting=settings.nesting,
            overflows=mixture.overflows,
        )

    def e_step(
        self, groups: Ints, parameters: Parameters, odds: Floats, counts: Counts, *, use_words: bool = True
    ) -> None:
        """Run `inference.e_step` on these groups, which adds to `counts` and fills in `self.posteriors`."""
        inference.e_step(groups, self._inputs(parameters), odds, use_words, counts, self.posteriors)

    def log_likelihood_ratios(self, typical_words: sparse.csr_array, lines: Mask) -> Floats:
        """For each of these lines, the log of how much likelier its candidates make it than typical records do."""
        mixture = self.mixture
        null_model = NullModel(
            typical_words,
            roles=mixture.roles,
            weights=self.role_weights(),
            classes=mixture.classes,
            mention_counts=mixture.counts.mentions,
            number_share=mixture.background.number_share,
        )
        return self.posteriors.log_ratios[lines] - null_model.log_ratios(self.corpus, self.tokens, lines)

    def link_probabilities(self, log_likelihood_ratios: Floats) -> Floats:
        """Each link's posterior, times the probability that its line describes a candidate at all."""
        mixture, corpus, posteriors = self.mixture, self.corpus, self.posteriors.links
        describes = probability_of_describing(log_likelihood_ratios, mixture.null_contrast)
        if mixture.overflows:  # the ratio is that of one record, which says little of a line that has many
            records_taken = np.bincount(corpus.link_lines, posteriors, corpus.n_lines)
            describes[records_taken > mixture.settings.shortlist / 2] = 1
        return posteriors * describes[corpus.link_lines] * corpus.real

    def evidence(self, parameters: Parameters, links: Ints) -> dict[int, set[Term]]:
        """For each of these links, the terms that its record makes over twice as likely as the background does."""
        corpus, layout = self.corpus, self.corpus.layout
        vocabulary = list(corpus.words)
        inputs = self._inputs(parameters)
        lines = corpus.link_lines[links].tolist()
        records = corpus.link_records[links]
        evidence = {}
        for place, (link, line) in enumerate(zip(links.tolist(), lines, strict=True)):
            gains, costs = inference.gains_and_costs(line, records[place : place + 1], inputs)
            is_doubled = 1 + gains[:, 0] > 2 * (1 + costs[:, 0])
            words = layout.words[layout.token_starts[line] : layout.token_starts[line + 1]]
            evidence[link] = {vocabulary[word] for word in words[is_doubled]}
        return evidence

    def _inputs(self, parameters: Parameters) -> Inputs:
        return Inputs(self.corpus.layout, self.slots.parts, self.tokens, self.candidates, parameters)


def with_answers(odds: Floats, answers: Floats) -> Floats:
    """Links' odds, where an answer of 1 or 0 makes one certain or impossible, and NaN changes nothing."""
    return np.select([answers == 1, answers == 0], [_CERTAIN, 1 / _CERTAIN], odds)


def zero_counts(settings: Settings, slots: Slots, n_classes: int) -> Counts:
    by_context_and_role = _FIXED_CONTEXTS + settings.contexts, len(slots.roles)
    return Counts(
        cells=np.zeros(len(slots.cell_keys) + 1),
        credits=np.zeros(by_context_and_role),
        exposures=np.zeros(by_context_and_role),
        mentions=np.zeros((n_classes, 3)),
        sizes=np.zeros(settings.shortlist + 1),
        prior_sizes=np.zeros(settings.shortlist + 1),
    )


def _numbered_values(records: list[Facts]) -> tuple[Ints, Ints]:
    """`Candidates.value_starts` and `Candidates.values`."""
    numbers = Index()
    sizes = []
    flat: list[int] = []
    for facts in records:
        distinct = {numbers[value] for value in _values(facts)}
        sizes.append(len(distinct))
        flat += sorted(distinct)
    return starts(sizes), np.array(flat, dtype=np.int32)


def _values(facts: Facts) -> list[Hashable]:
    """What decides whether a record is nested in another: its values, or its type if it has none."""
    if facts == NOTHING:  # is nested in every record, so a line seldom takes it beside one
        return []
    pairs = (*facts.categories, *facts.numbers, *facts.texts, *facts.codes)
    if not pairs:
        return [(facts.type,)]
    return [value for _, value in pairs]
