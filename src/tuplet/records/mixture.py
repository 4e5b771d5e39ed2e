"""The word mixture's parameters, from its expected counts. `inference` states the model."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, Mask, starts
from tuplet.records.corpus import ANY_NUMBER, NOTHING, START, Corpus, Explain, Index
from tuplet.records.inference import FREE, ONCE, Candidates, Counts, Parameters, Tokens, expect, strengths
from tuplet.records.schema import Facts
from tuplet.records.settings import Settings
from tuplet.records.slots import COPY, LEARNT, NUMBER, REACH, RELATIONS, Slots

CERTAIN = 1e12  # the odds of a link that the user has confirmed
_UNSEEN_WORDS = 200  # keeps a word rare in a corpus of a few lines
_FIRST_MENTIONS = np.array([0.45, 0.45, 0.1])
_NEARBY = 1 / (1 + np.abs(np.arange(-REACH, REACH + 1)))
_FIRST_RELATIONS = np.concatenate([[0.5, 0.05, 0.06, 0.06], 0.33 * _NEARBY / _NEARBY.sum()])


@dataclass
class Mixture:
    """Vocabularies and expected counts. A new word, value or type starts from the priors."""

    settings: Settings
    words: list[Any]
    word_counts: Ints
    slots: list[Any] = field(default_factory=list)
    roles: list[Any] = field(default_factory=list)
    classes: list[Any] = field(default_factory=list)
    cell_keys: Ints = field(init=False)
    counts: Counts = field(init=False)
    typical: sparse.csr_array = field(init=False)  # (roles, words): each word's chance, over a role's slots
    chatter: float = 0.0  # the contrast that a line needs for even odds of describing a candidate at all

    @classmethod
    def restored(cls, state: dict[str, Any], settings: Settings) -> "Mixture":
        """From its `vars`, as a model file gives them back."""
        model = cls(settings, state["words"], state["word_counts"])
        vars(model).update(state, settings=settings, counts=Counts(*state["counts"]))
        return model

    def align(self, corpus: Corpus, known: Ints) -> tuple[Floats, Explain]:
        """Each link's probability, and how to explain some. `corpus` must continue this model's words."""
        if not len(corpus.link_lines):
            return np.zeros(0), lambda links: {}
        view = View(corpus, self)
        odds, parameters = np.ones(len(corpus.link_lines)), view.parameters()
        odds[known] = CERTAIN
        view.expect(np.arange(len(corpus.layout.line_starts) - 1), parameters, odds, True, view.no_counts())
        contrasts = view.contrasts(self.typical, np.ones(corpus.n_lines, bool))
        return view.probabilities(contrasts), partial(view.evidence, parameters)


class View:
    """A mixture over one corpus: the arrays that inference needs, and the last E-step's results."""

    def __init__(self, corpus: Corpus, model: Mixture, own_tokens: bool = False) -> None:
        self.corpus, self.model = corpus, model
        self.slots = Slots(corpus, slots=model.slots, roles=model.roles)
        self.classes = Index(model.classes)
        renumbered = np.array([self.classes[key] for key in corpus.classes], dtype=np.int32)
        values = Index()
        held = [sorted({values[value] for value in _values(facts)}) for facts in corpus.facts]
        flat = np.array([value for found in held for value in found], dtype=np.int32)
        self.candidates = Candidates(renumbered[corpus.candidate_classes], starts([len(found) for found in held]), flat)
        self.tokens = _tokens(corpus, model, own_tokens)
        self.described, self.support = np.zeros(len(corpus.link_lines)), np.zeros(corpus.n_lines)

    def no_counts(self) -> Counts:
        settings = self.model.settings
        by_role, by_size = (settings.contexts + 3, len(self.slots.roles)), settings.shortlist + 1
        shapes: list[Any] = [len(self.slots.keys) + 1, by_role, by_role, (len(self.classes), 3), by_size, by_size]
        return Counts(*map(np.zeros, shapes))

    def expect(self, scenarios: Ints, parameters: Parameters, odds: Floats, listen: bool, counts: Counts) -> None:
        arrays = self.corpus.layout, self.slots.emitters, self.tokens, self.candidates
        expect(scenarios, *arrays, parameters, odds, listen, counts, self.described, self.support)

    def evidence(self, parameters: Parameters, links: Ints) -> dict[int, set[Any]]:
        """For each of these links, the terms that its record makes at least twice as likely as the background does."""
        layout, words, found = self.corpus.layout, list(self.corpus.words), {}
        for link, record in zip(links.tolist(), self.corpus.link_records[links][:, None], strict=True):
            start, stop = layout.token_starts[self.corpus.link_lines[link] :][:2]
            gain, cost = strengths(start, stop, record, layout, self.slots.emitters, self.tokens, parameters)
            found[link] = {words[word] for word in layout.words[start:stop][(1 + gain > 2 * (1 + cost))[:, 0]]}
        return found

    def parameters(self) -> Parameters:
        """The model's, on this corpus's cells."""
        model, keys = self.model, self.slots.keys
        at = np.searchsorted(model.cell_keys, keys)
        cells = np.where(np.append(model.cell_keys, -1)[at] == keys, model.counts.cells[at], 0)
        totals = np.bincount(model.cell_keys >> 32, model.counts.cells[:-1], len(self.slots.slots))
        return Parameters(*self.chances(cells, totals), self.weights(), self.mentions(), size_factors(model.counts))

    def chances(self, cells: Floats, totals: Floats) -> tuple[Floats, Floats]:
        """By cell and by slot. A learnt slot is smoothed toward the background, a number toward nearby ones."""
        slots, smoothing = self.slots, self.model.settings.smoothing
        kinds = slots.kinds[slots.cell_slots]
        prior = np.where(
            kinds == NUMBER, smoothing * _FIRST_RELATIONS[np.minimum(slots.cell_columns, RELATIONS - 1)], 0
        )
        chances = np.where(kinds == COPY, slots.copies, (cells + prior) / (totals + smoothing)[slots.cell_slots])
        return np.append(chances, 0), np.where(slots.kinds == LEARNT, smoothing / (totals + smoothing), 0)

    def weights(self) -> Floats:
        """Credit over exposure, shrunk toward what the same field does in other types."""
        roles, counts = self.slots.roles, self.model.counts
        credits, exposures = (
            np.pad(a, ((0, 0), (0, len(roles) - a.shape[1]))) for a in (counts.credits, counts.exposures)
        )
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

    def contrasts(self, by_role: sparse.csr_array, lines: Mask) -> Floats:
        """For each of some lines, the log of how much likelier its own candidates make it than `typical` records do."""
        corpus, model, weights = self.corpus, self.model, self.weights()
        types = Index()
        described = np.bincount(
            [types[kind] for kind, _ in model.classes], model.counts.mentions[:, [ONCE, FREE]].sum(axis=1)
        )
        role_types = np.array([types[role[0]] for role in model.roles])
        token_lines = np.repeat(np.arange(corpus.n_lines), np.diff(corpus.layout.token_starts))
        tokens = np.flatnonzero(lines[token_lines])
        words, token_lines = np.minimum(corpus.layout.words[tokens], len(model.words)), token_lines[tokens]
        background, contexts = (column[tokens] for column in self.tokens)
        typical = np.full(corpus.n_lines, -np.inf)
        numbers = model.word_counts[corpus.is_number[: len(model.words)]].sum() / model.word_counts.sum()
        for kind in np.argsort(-described)[:20]:
            up, down = np.ones(len(words)), np.ones(len(words))
            for role in np.flatnonzero(role_types == kind):
                chances = np.append(by_role[[role]].toarray(), 0)
                weight = weights[contexts, role]
                if model.roles[role][2] == NUMBER:  # any number, as common as it is among numbers
                    up += weight * (corpus.shapes[tokens] == ANY_NUMBER) / max(numbers, 0.01)
                else:
                    up += weight * (
                        chances[words] / background + max(0, 1 - chances.sum()) * (model.roles[role][2] == LEARNT)
                    )
                down += weight
            share = (described[kind] + 1e-9) / (described.sum() + 1e-9)
            typical = np.logaddexp(typical, np.log(share) + np.bincount(token_lines, np.log(up / down), corpus.n_lines))
        return (self.support - typical)[lines]

    def probabilities(self, contrasts: Floats) -> Floats:
        about = 1 / (1 + self.model.chatter * np.exp(-contrasts.clip(-300)))
        real = self.corpus.candidate_places[self.corpus.link_candidates] >= 0
        return self.described * about[self.corpus.link_lines] * real


def _values(facts: Facts) -> list[Any]:
    """What tells a record from another in one line. NOTHING has nothing, so it shares a line with no other."""
    return [] if facts == NOTHING else [value for pairs in facts[1:] for _, value in pairs] or [(facts.type,)]


def _tokens(corpus: Corpus, model: Mixture, own_tokens: bool = False) -> Tokens:
    """A word's background is its frequency, leaving the token itself out if the model has counted it."""
    counts = np.pad(model.word_counts, (0, len(corpus.words) - len(model.word_counts)))
    total = counts.sum() + 0.5 * len(model.word_counts) + _UNSEEN_WORDS
    commonest = np.argsort(-np.where(corpus.is_number, 0, counts), kind="stable")[: model.settings.contexts]
    contexts = np.zeros(len(counts), np.int32)
    contexts[commonest] = (3 + np.arange(len(commonest))) * (counts[commonest] > 0)
    contexts[[START, ANY_NUMBER]] = 1, 2
    return Tokens((counts[corpus.layout.words] - own_tokens + 0.5) / total, contexts[corpus.previous])


def size_factors(counts: Counts) -> Floats:
    """How much commoner lines of each size are than independent records would make them."""
    return (counts.sizes + 0.1) / (counts.prior_sizes + 0.1)


def _groups(keys: list[Any]) -> tuple[Ints, sparse.csr_array]:
    numbers = Index()
    group = np.array([numbers[key] for key in keys], dtype=np.int64)
    return group, sparse.csr_array((np.ones(len(keys)), (np.arange(len(keys)), group)), shape=(len(keys), len(numbers)))


def _shrunk(credit: Floats, exposure: Floats, parent: Floats | float) -> Floats:
    """A rate's posterior mean, under a prior worth one word at the parent's rate."""
    return (credit + 1) / (exposure + 1 / parent)
