"""The word mixture's parameters, from its expected counts. `inference` states the model."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, Mask, starts
from tuplet.records.corpus import ANY_NUMBER, NOTHING, START, Corpus
from tuplet.records.method import Explain
from tuplet.records.mixture.inference import FREE, ONCE, Candidates, Counts, Parameters, Tokens, expect, strengths
from tuplet.records.mixture.settings import Settings
from tuplet.records.mixture.slots import COPY, LEARNT, NUMBER, REACH, RELATIONS, Slots, parts
from tuplet.records.numbering import Index
from tuplet.records.schema import Facts
from tuplet.text.terms import Term

_CERTAIN = 1e12  # the odds of a link that the user has confirmed
_UNSEEN_WORDS = 200  # keeps a word rare in a corpus of a few lines
_TYPICAL_TYPES = 20  # the most described, which stand for all in a line's contrast
_FIRST_MENTIONS = np.array([0.45, 0.45, 0.1])
_NEARBY = 1 / (1 + np.abs(np.arange(-REACH, REACH + 1)))
_FIRST_RELATIONS = np.concatenate([[0.5, 0.05, 0.06, 0.06], 0.33 * _NEARBY / _NEARBY.sum()])


class Background(NamedTuple):
    """The words of the training texts."""

    words: list[Term]
    counts: Ints
    total: float  # of the smoothed counts, with those of words that have been forgotten
    number_share: float  # of the tokens
    contexts: Ints  # by word: the class that it gives the next word

    @classmethod
    def of(cls, words: list[Term], counts: Ints, n_contexts: int) -> "Background":
        is_number = np.array([isinstance(word, float) for word in words])
        commonest = np.argsort(-np.where(is_number, 0, counts), kind="stable")[:n_contexts]
        contexts = np.zeros(len(words), np.int32)
        contexts[commonest] = (3 + np.arange(len(commonest))) * (counts[commonest] > 0)
        contexts[[START, ANY_NUMBER]] = 1, 2
        total = counts.sum() + 0.5 * len(words) + _UNSEEN_WORDS
        return cls(words, counts, float(total), float(counts[is_number].sum() / counts.sum()), contexts)

    def tokens(self, corpus: Corpus, counted: bool) -> Tokens:
        """A word's background is its frequency, leaving the token itself out if it has been `counted`."""
        new_words = (0, len(corpus.words) - len(self.words))
        counts = np.pad(self.counts, new_words)[corpus.layout.words] - counted
        return Tokens((counts + 0.5) / self.total, np.pad(self.contexts, new_words)[corpus.previous])


@dataclass
class Mixture:
    """Vocabularies and expected counts. A new word, value or type starts from the priors."""

    settings: Settings
    background: Background
    slots: list[tuple[int, Hashable]]  # (kind, key)
    roles: list[tuple[str, str, int]]  # (type, field, kind)
    classes: list[tuple[str, tuple[str, ...]]]
    cell_keys: Ints
    counts: Counts
    slot_totals: Floats
    typical: sparse.csr_array  # (roles, words): each word's chance, over a role's slots
    text_words: frozenset[str] | None  # the words of free text that have slots, or None for all
    null_contrast: float = 0.0  # that a line needs for even odds of describing a candidate at all
    overflows: bool = True  # whether a line may get further shortlists, which in 0.1.0 it could not

    def slots_of(self, corpus: Corpus) -> Slots:
        return Slots(corpus, partial(parts, text_words=self.text_words), self.slots, self.roles)

    def align(self, corpus: Corpus, answers: Floats) -> tuple[Floats, Explain]:
        """Each link's probability, and how to explain some. `corpus` must continue this model's words."""
        view = View(corpus, self, self.slots_of(corpus))
        odds, parameters = (
            with_answers(np.ones(len(answers)), answers),
            view.parameters(self.counts.cells, self.slot_totals),
        )
        view.expect(np.arange(corpus.n_groups), parameters, odds, True, view.no_counts())
        contrasts = view.contrasts(self.typical, np.ones(corpus.n_lines, bool))
        return view.probabilities(contrasts), partial(view.evidence, parameters)


def with_answers(odds: Floats, answers: Floats) -> Floats:
    """Links' odds, where an answer of 1 or 0 makes one certain or impossible, and NaN changes nothing."""
    return np.select([answers == 1, answers == 0], [_CERTAIN, 1 / _CERTAIN], odds)


def no_counts(settings: Settings, n_cells: int, n_roles: int, n_classes: int) -> Counts:
    by_role, by_size = (settings.contexts + 3, n_roles), settings.shortlist + 1
    return Counts(
        cells=np.zeros(n_cells + 1),
        credits=np.zeros(by_role),
        exposures=np.zeros(by_role),
        mentions=np.zeros((n_classes, 3)),
        sizes=np.zeros(by_size),
        prior_sizes=np.zeros(by_size),
    )


class View:
    """A mixture over one corpus: the arrays that inference needs, and the last E-step's results."""

    def __init__(self, corpus: Corpus, model: Mixture, slots: Slots, counted: bool = False) -> None:
        self.corpus, self.model, self.slots = corpus, model, slots
        self.classes = Index(model.classes)
        renumbered = np.array([self.classes[key] for key in corpus.classes], dtype=np.int32)
        values = Index()
        held = [sorted({values[value] for value in _values(facts)}) for facts in corpus.facts]
        flat = np.array([value for numbers in held for value in numbers], dtype=np.int32)
        self.candidates = Candidates(renumbered[corpus.candidate_classes], starts(list(map(len, held))), flat)
        self.tokens = model.background.tokens(corpus, counted)
        self.described, self.support = np.zeros(len(corpus.link_lines)), np.zeros(corpus.n_lines)

    def no_counts(self) -> Counts:
        return no_counts(self.model.settings, len(self.slots.keys), len(self.slots.roles), len(self.classes))

    def expect(self, groups: Ints, parameters: Parameters, odds: Floats, listen: bool, counts: Counts) -> None:
        arrays = self.corpus.layout, self.slots.emitters, self.tokens, self.candidates
        expect(groups, *arrays, parameters, odds, listen, counts, self.described, self.support)

    def evidence(self, parameters: Parameters, links: Ints) -> dict[int, set[Term]]:
        """For each of these links, the terms that its record makes at least twice as likely as the background does."""
        layout, words, evidence = self.corpus.layout, list(self.corpus.words), {}
        for link, record in zip(links.tolist(), self.corpus.link_records[links][:, None], strict=True):
            start, stop = layout.token_starts[self.corpus.link_lines[link] :][:2]
            gain, cost = strengths(start, stop, record, layout, self.slots.emitters, self.tokens, parameters)
            doubled = 1 + gain[:, 0] > 2 * (1 + cost[:, 0])
            evidence[link] = {words[word] for word in layout.words[start:stop][doubled]}
        return evidence

    def parameters(self, cell_counts: Floats, slot_totals: Floats) -> Parameters:
        """The model's, with these counts for its cells and slots, on this corpus's cells."""
        model, keys = self.model, self.slots.keys
        places = np.searchsorted(model.cell_keys, keys)
        cells = np.where(np.append(model.cell_keys, -1)[places] == keys, cell_counts[places], 0)
        totals = np.pad(slot_totals, (0, len(self.slots.slots) - len(model.slots)))
        chances, leftovers = self.chances(cells, totals)
        sizes, nesting = size_factors(model.counts), model.settings.nesting
        return Parameters(chances, leftovers, self.weights(), self.mentions(), sizes, nesting, model.overflows)

    def chances(self, cells: Floats, totals: Floats) -> tuple[Floats, Floats]:
        """By cell and by slot. A learnt slot is smoothed toward the background, a number toward nearby ones."""
        slots, smoothing = self.slots, self.model.settings.smoothing
        kinds = slots.kinds[slots.cell_slots]
        relations = _FIRST_RELATIONS[np.minimum(slots.cell_columns, RELATIONS - 1)]
        smoothed = cells + smoothing * relations * (kinds == NUMBER)
        chances = np.where(kinds == COPY, slots.copies, smoothed / (totals + smoothing)[slots.cell_slots])
        leftovers = np.where(slots.kinds == LEARNT, smoothing / (totals + smoothing), 0)
        return np.append(chances, 0), leftovers

    def weights(self) -> Floats:
        """Credit over exposure, shrunk toward what the same field does in other types."""
        roles, counts = self.slots.roles, self.model.counts
        new_roles = (0, 0), (0, len(roles) - counts.credits.shape[1])
        credits, exposures = np.pad(counts.credits, new_roles), np.pad(counts.exposures, new_roles)
        group, member = _groups([role[1:] for role in roles])
        shared, exposed = credits @ member, exposures @ member
        overall = _shrunk(shared.sum(axis=0), exposed.sum(axis=0), self.model.settings.first_weight)
        usual = _shrunk(shared, exposed, overall)[:, group]
        own = _shrunk(credits.sum(axis=0), (exposures * usual).sum(axis=0), 1.0)
        return np.ascontiguousarray(_shrunk(credits, exposures, usual * own))

    def mentions(self, typed: bool = True) -> Floats:
        """By class, shrunk toward the classes of other types that agree with the majority in the same fields."""
        smoothing, counts = self.model.settings.smoothing, self.model.counts.mentions
        counts = np.pad(counts, ((0, len(self.classes) - len(counts)), (0, 0)))
        group, member = _groups([pattern for _, pattern in self.classes])

        def smoothed(seen: Floats, parent: Floats) -> Floats:
            return (seen + smoothing * parent) / (seen.sum(axis=-1, keepdims=True) + smoothing)

        untyped = smoothed(member.T @ counts, smoothed(counts.sum(axis=0), _FIRST_MENTIONS))[group]
        return smoothed(counts, untyped) if typed else untyped

    def typical(self, records: Ints, chances: Floats) -> sparse.csr_array:
        """(roles, words): each word's chance, over the slots that hold a role among these records."""
        slots, emitters = self.slots, self.slots.emitters
        times = np.bincount(records, minlength=len(self.corpus.facts))
        often = np.repeat(times, np.diff(emitters.part_starts)) * emitters.weights
        holds = sparse.csr_array((often, (emitters.roles, emitters.slots)), shape=(len(slots.roles), len(slots.slots)))
        kept = (slots.kinds[slots.cell_slots] != NUMBER) & (chances[:-1] > 1e-4)
        where = slots.cell_slots[kept], slots.cell_columns[kept]
        gives = sparse.csr_array((chances[:-1][kept], where), shape=(len(slots.slots), len(self.corpus.words)))
        return sparse.diags_array(1 / holds.sum(axis=1).clip(1e-9)).tocsr() @ holds @ gives

    def contrasts(self, typical: sparse.csr_array, lines: Mask) -> Floats:
        """For each of some lines, the log of how much likelier its own candidates make it than `typical` records do."""
        corpus, model, weights = self.corpus, self.model, self.weights()
        types = Index()
        class_types = [types[kind] for kind, _ in model.classes]
        described = np.bincount(class_types, model.counts.mentions[:, [ONCE, FREE]].sum(axis=1))
        role_types = np.array([types[role[0]] for role in model.roles])
        token_lines = np.repeat(np.arange(corpus.n_lines), np.diff(corpus.layout.token_starts))
        tokens = np.flatnonzero(lines[token_lines])
        words = np.minimum(corpus.layout.words[tokens], len(model.background.words))
        background, contexts = self.tokens.background[tokens], self.tokens.contexts[tokens]
        any_number = (corpus.shapes[tokens] == ANY_NUMBER) / max(model.background.number_share, 0.01)

        typical_support = np.full(corpus.n_lines, -np.inf)
        for kind in np.argsort(-described)[:_TYPICAL_TYPES]:
            numerators, denominators = np.ones(len(words)), np.ones(len(words))
            for role in np.flatnonzero(role_types == kind):
                chances = np.append(typical[[role]].toarray(), 0)
                leftover = max(0, 1 - chances.sum()) * (model.roles[role][2] == LEARNT)
                ratios = any_number if model.roles[role][2] == NUMBER else chances[words] / background + leftover
                numerators += weights[contexts, role] * ratios
                denominators += weights[contexts, role]
            support = np.bincount(token_lines[tokens], np.log(numerators / denominators), corpus.n_lines)
            share = (described[kind] + 1e-9) / (described.sum() + 1e-9)
            typical_support = np.logaddexp(typical_support, np.log(share) + support)
        return (self.support - typical_support)[lines]

    def probabilities(self, contrasts: Floats) -> Floats:
        about = 1 / (1 + self.model.null_contrast * np.exp(-contrasts.clip(-300)))
        if self.model.overflows:  # the contrast is that of one record, which says little of a line that has many
            about[
                np.bincount(self.corpus.link_lines, self.described, len(about)) > self.model.settings.shortlist / 2
            ] = 1
        return self.described * about[self.corpus.link_lines] * self.corpus.real


def _values(facts: Facts) -> list[Hashable]:
    """What tells a record from another in one line. NOTHING has nothing, so it is nested in every other."""
    if facts == NOTHING:
        return []
    pairs = (*facts.categories, *facts.numbers, *facts.texts, *facts.codes)
    return [value for _, value in pairs] or [(facts.type,)]


def size_factors(counts: Counts) -> Floats:
    """How much commoner lines of each size are than independent records would make them."""
    return (counts.sizes + 0.1) / (counts.prior_sizes + 0.1)


def _groups(keys: list[Hashable]) -> tuple[Ints, sparse.csr_array]:
    numbers = Index()
    group = np.array([numbers[key] for key in keys], dtype=np.int64)
    return group, sparse.csr_array((np.ones(len(keys)), (np.arange(len(keys)), group)), shape=(len(keys), len(numbers)))


def _shrunk(credit: Floats, exposure: Floats, parent: Floats | float) -> Floats:
    """A rate's posterior mean, under a prior worth one word at the parent's rate."""
    return (credit + 1) / (exposure + 1 / parent)
