"""The chance that a photo shows what a query asks for. Each part of a query gives a factor.

*Roles.* The marginal P(actor = dog, locative = beach | photo) is a share of all that could be said of the photo, so a
man beside the dog would halve it. It is calibrated as one label's marginal is, into a chance in which tuples do not
compete. Two words for one field cannot be in one tuple, so each then needs a chance of its own.

*A sentence* is scored by its cosine with the photo, less the photo's usual cosine with labels, since some photos are
near to every text. Each of its words that is a label then has a small say. *Another photo* is scored by their cosine
about the mean photo. These two factors order photos well, but are not calibrated.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from tuplet.core.arrays import Floats, Ints, row_blocks
from tuplet.core.chain import Chain
from tuplet.photos.labelling import Match, rounded
from tuplet.photos.model import PhotoModel
from tuplet.text import lexicon, tokens
from tuplet.text.lemmas import verb_lemma

_IF_UNCERTAIN = 0.1  # what is left of the chance that someone does something in a screenshot
_KIND_WEIGHT = 0.2  # of a role's synonyms and kinds, so that the very word comes first
_BARE_DISCOUNT = 0.6  # of tuples with no predicate, which mostly just name a thing, and are no rival to who does what
_RULED_OUT = 1 / 3  # the chance of an unwanted word, past which a photo is no match at all
_USUAL_LABELS, _USUAL_SHARPNESS = 100, 30  # of each field, and of the soft maximum of their cosines
_SENTENCE_SLOPE, _SENTENCE_MIDDLE = 60, 0.08
_HINT = 0.1  # the power of a sentence's word's chance
_DENYING = frozenset({"no", "not", "without", "nobody"})
_LIKE_SLOPE, _LIKE_MIDDLE = 10, 0.45
# A first pass knows only the query's labels and each field's commonest. The whole model then scores the best of it.
_FIRST_PASS_LABELS, _FEWEST_RESCORED, _RESCORED_PER_MATCH = 160, 500, 10


class Role(NamedTuple):
    """What a word means in one field."""

    t: int  # the field's place in the chain
    own: int  # the class that stands for the word
    classes: tuple[int, ...]


Word: TypeAlias = Sequence[Role]  # it may apply in any of these


@dataclass(frozen=True)
class Query:
    roles: Sequence[Role] = ()  # all in one tuple
    words: Sequence[Word] = ()
    without: Sequence[Word] = ()
    hints: Sequence[Word] = ()  # the labels in the sentences
    sentences: Sequence[Floats] = field(default_factory=list)  # unit vectors
    texts: Sequence[str] = ()  # those sentences, as they were typed
    likes: Sequence[Floats] = field(default_factory=list)

    @property
    def all_roles(self) -> list[Role]:
        return [*self.roles, *(role for word in (*self.words, *self.without, *self.hints) for role in word)]


def in_any_role(model: PhotoModel, word: str, names: Iterable[str] | None = None) -> list[Role]:
    """What `word` means in each of these fields, or of all, that knows it."""
    roles = []
    for name in model.fields if names is None else names:
        if classes := model.fields[name].meaning(word):
            roles.append(Role(model.place(name), model.fields[name].find(word) or classes[0], tuple(classes)))
    return roles


def labels_in(model: PhotoModel, sentence: str) -> list[Word]:
    """The labels that a sentence has. A sentence that denies anything has none that can be trusted."""
    words = [word.lower() for word in tokens.words(sentence)]
    if _DENYING.intersection(words):
        return []
    found = [in_any_role(model, word) for word in dict.fromkeys(words) if word not in lexicon.NEVER_LABELS]
    return list(filter(None, found))


def is_tacit(model: PhotoModel, name: str, word: str) -> bool:
    """Whether the word is a verb such as "be", which the model learnt as the empty predicate."""
    return name == "predicate" and model.fields[name].find(word) is None and verb_lemma(word) in lexicon.TACIT


def in_roles(model: PhotoModel, words: Mapping[str, Sequence[str]]) -> list[Role]:
    """What the words mean in the fields that they are given for. Two that mean the same count once."""
    roles = []
    for name, some in words.items():
        for word in some:
            roles += (
                [Role(model.place(name), 0, (0,))] if is_tacit(model, name, word) else in_any_role(model, word, [name])
            )
    return list({(role.t, role.classes): role for role in roles}.values())


class Scorer:
    """Scores photos for one query. With `commonest`, the model is cut to that many labels a field, and the query's."""

    def __init__(self, model: PhotoModel, query: Query, commonest: int | None = None) -> None:
        self._model, self._query = model, query
        self._kept = [np.arange(len(one.classes))[:commonest] for one in model.chain]
        for role in query.all_roles:
            self._kept[role.t] = np.union1d(self._kept[role.t], role.classes)
        self._potentials = model.potentials.narrowed(self._kept) if commonest else model.potentials
        self._usual = np.vstack([model.doubt.photos, *(one.text[1 : _USUAL_LABELS + 1] for one in model.chain)])

    def __call__(self, vectors: Floats) -> Floats:
        """For each unit vector, the chance that it matches."""
        width = sum(map(len, self._kept))
        return np.concatenate([self._chances(vectors[rows]) for rows in row_blocks(len(vectors), 4 * width)])

    def _chances(self, vectors: Floats) -> Floats:
        query, chances = self._query, np.ones(len(vectors))
        if query.all_roles:
            chances *= self._by_labels(self._potentials.chain([vectors] * len(self._kept)))
        if any(self._model.chain[role.t].name != "locative" for role in query.roles):
            chances[self._model.doubt.uncertain(vectors)] *= _IF_UNCERTAIN
        for sentence in query.sentences:
            chances *= self._by_sentence(vectors, sentence)
        for like in query.likes:
            chances *= self._by_likeness(vectors, like)
        return chances

    def _by_labels(self, chain: Chain) -> Floats:
        log_partition, marginals, _ = chain.expectations(np.ones(len(chain)), pairs=False)

        def in_any(word: Word) -> Floats:
            return np.max([self._chance(marginals, role) for role in word], axis=0)

        chances = self._in_one_tuple(chain, log_partition, marginals)
        for role in self._query.roles:
            if sum(other.t == role.t for other in self._query.roles) > 1:
                chances *= self._chance(marginals, role)
        for word in self._query.words:
            chances *= in_any(word)
        for word in self._query.hints:
            chances *= in_any(word) ** _HINT
        for word in self._query.without:
            unwanted = in_any(word)
            chances *= (1 - unwanted) * (unwanted < _RULED_OUT)
        return chances

    def _columns(self, t: int, classes: Sequence[int]) -> Ints:
        return np.searchsorted(self._kept[t], classes)

    def _chance(self, marginals: Sequence[Floats], role: Role) -> Floats:
        share = marginals[role.t][:, self._columns(role.t, role.classes)].sum(axis=1, dtype=float)
        return self._model.chain[role.t].chances(share, role.own)

    def _in_one_tuple(self, chain: Chain, log_partition: Floats, marginals: Sequence[Floats]) -> Floats:
        """The chance of a tuple that has one of the query's words in each field that it names."""
        if not (roles := self._query.roles):
            return np.ones(len(chain))
        weights: dict[int, dict[int, float]] = {role.t: {} for role in roles}
        for role in roles:
            weights[role.t] = dict.fromkeys(role.classes, _KIND_WEIGHT) | weights[role.t]
            weights[role.t] |= dict.fromkeys(self._model.chain[role.t].group(role.own), 1.0)
        asked = chain.narrowed({t: self._columns(t, list(some)) for t, some in weights.items()})
        for t, some in weights.items():
            asked.unary[t] += np.log(list(some.values()))
        share = np.exp(asked.log_partition() - log_partition)
        for t, some in weights.items():
            if self._model.chain[t].name == "predicate" and len(weights) > 1 and 0 not in some:
                share /= 1 - _BARE_DISCOUNT * marginals[t][:, 0]
        return np.mean([self._model.chain[role.t].chances(share, role.own) for role in roles], axis=0)

    def _by_sentence(self, vectors: Floats, sentence: Floats) -> Floats:
        usual = np.log(np.exp(_USUAL_SHARPNESS * (vectors @ self._usual.T)).mean(axis=1)) / _USUAL_SHARPNESS
        return _sigmoid(_SENTENCE_SLOPE * (vectors @ sentence - usual - _SENTENCE_MIDDLE))

    def _by_likeness(self, vectors: Floats, like: Floats) -> Floats:
        centred, wanted = vectors - self._model.centre, like - self._model.centre
        lengths = np.linalg.norm(centred, axis=1) * np.linalg.norm(wanted)
        return _sigmoid(_LIKE_SLOPE * (centred @ wanted / np.maximum(lengths, 1e-12) - _LIKE_MIDDLE))


def _sigmoid(scores: Floats) -> Floats:
    return 1 / (1 + np.exp(-scores.astype(float)))


def best_matches(model: PhotoModel, query: Query, batches: Iterable[tuple[list[str], Floats]], k: int) -> list[Match]:
    """The k likeliest of all the batches' photos, but for those ruled out. Of equals, the earlier comes first."""
    names, vectors = _first_pass(model, query, batches, max(_FEWEST_RESCORED, _RESCORED_PER_MATCH * k))
    if not names:
        return []
    chances = Scorer(model, query)(vectors)
    best = np.argsort(-chances, kind="stable")[:k].tolist()
    return [
        Match(image=names[row], probability=rounded(chances[row])) for row in best if chances[row] or not query.without
    ]


def _first_pass(
    model: PhotoModel, query: Query, batches: Iterable[tuple[list[str], Floats]], most: int
) -> tuple[list[str], Floats]:
    """The `most` hopeful photos, in the order that they came."""
    roughly = Scorer(model, query, _FIRST_PASS_LABELS)
    names: list[str] = []
    vectors, hopes = np.zeros((0, len(model.centre)), np.float32), np.zeros(0)
    for new_names, new_vectors in batches:
        hopes = np.append(hopes, roughly(new_vectors))
        kept = np.sort(np.argsort(-hopes, kind="stable")[:most])
        old, new = np.split(kept, [np.searchsorted(kept, len(names))])
        vectors = np.vstack([vectors[old], new_vectors[new - len(names)]])
        every = names + new_names
        names, hopes = [every[row] for row in kept.tolist()], hopes[kept]
    return names, vectors
