"""The chance that a photo shows what a query asks for. Each part of a query gives a factor.

*Roles.* The marginal P(actor = dog, locative = beach | photo) is a share of all that could be said of the photo, so a
man beside the dog would halve it. It is calibrated as one label's marginal is, into a chance in which tuples do not
compete. Two words for one field cannot be in one tuple, so each then needs a chance of its own.

*A sentence* is scored by its cosine with the photo, less the photo's usual cosine with labels, since some photos are
near to every text. Each of its words that is a label then has a small say. *Another photo* is scored by their cosine
about the mean photo. These two factors order photos well, but are not calibrated.

A search has two passes. The first knows only the query's labels and each field's commonest, and is fast. The whole
model then scores the best photos of that pass.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from tuplet.core.arrays import Floats, Ints, row_blocks
from tuplet.core.chain import Chain
from tuplet.photos.labelling import Match, rounded
from tuplet.photos.model import PhotoModel
from tuplet.text import lexicon, tokens
from tuplet.text.lemmas import verb_lemma

# Roles
_IF_UNCERTAIN = 0.1  # what is left of the chance that someone does something in a screenshot
_KIND_WEIGHT = 0.2  # of a role's synonyms and kinds, so that the very word comes first
_BARE_DISCOUNT = 0.6  # of tuples with no predicate, which mostly just name a thing, and are no rival to who does what
_RULED_OUT = 1 / 3  # the chance of an unwanted word, past which a photo is no match at all
_EMPTY_CLASS = 0

# Sentences and other photos. A factor is sigmoid(slope × (score − middle)).
_USUAL_LABELS = 100  # of each field, the commonest, whose cosines with a photo are its usual ones
_USUAL_SHARPNESS = 30  # of the soft maximum of those cosines
_SENTENCE_SLOPE, _SENTENCE_MIDDLE = 60, 0.08
_HINT_POWER = 0.1  # of the chance of a sentence's word
_NEGATIONS = frozenset({"no", "not", "without", "nobody"})
_LIKE_SLOPE, _LIKE_MIDDLE = 10, 0.45

# The two passes
_FIRST_PASS_LABELS = 160  # of each field
_FEWEST_RESCORED, _RESCORED_PER_MATCH = 500, 10  # photos


class Role(NamedTuple):
    """What a word means in one field."""

    t: int  # the field's place in the chain
    own: int  # the class that stands for the word
    classes: tuple[int, ...]  # all that it finds, with its synonyms and its kinds


Word: TypeAlias = Sequence[Role]  # a word that may apply in any of these roles
Batch: TypeAlias = tuple[list[str], Floats]  # photos' names, and their unit vectors


@dataclass(frozen=True)
class Query:
    """What a photo must show, in a model's classes and its encoder's vectors."""

    roles: Sequence[Role] = ()  # all in one tuple
    words: Sequence[Word] = ()  # each in any field
    without: Sequence[Word] = ()  # each in no field
    hints: Sequence[Word] = ()  # the labels in the sentences
    sentences: Sequence[Floats] = ()  # unit vectors
    texts: Sequence[str] = ()  # those sentences, as they were typed
    likes: Sequence[Floats] = ()  # the unit vectors of photos to resemble

    @property
    def all_roles(self) -> list[Role]:
        return list(chain(self.roles, *self.words, *self.without, *self.hints))


def in_any_role(model: PhotoModel, word: str) -> list[Role]:
    """What `word` means in each field that knows it."""
    roles = [_role(model, name, word) for name in model.fields]
    return [role for role in roles if role is not None]


def in_roles(model: PhotoModel, words: Mapping[str, Sequence[str]]) -> list[Role]:
    """What the words mean in the fields that they are given for. Two that mean the same count once."""
    roles: dict[tuple[int, tuple[int, ...]], Role] = {}
    for name, field_words in words.items():
        empty = Role(model.place(name), _EMPTY_CLASS, (_EMPTY_CLASS,))
        for word in field_words:
            role = empty if is_tacit(model, name, word) else _role(model, name, word)
            if role is not None:
                roles[role.t, role.classes] = role
    return list(roles.values())


def labels_in(model: PhotoModel, sentence: str) -> list[Word]:
    """The words of a sentence that are labels. There are none if it has a negation, which might deny any of them."""
    words = dict.fromkeys(word.lower() for word in tokens.words(sentence))
    if _NEGATIONS.intersection(words):
        return []
    meanings = [in_any_role(model, word) for word in words if word not in lexicon.NEVER_LABELS]
    return [roles for roles in meanings if roles]


def is_tacit(model: PhotoModel, name: str, word: str) -> bool:
    """Whether the word is a verb such as "be", which the model learnt as the empty predicate."""
    return name == "predicate" and model.fields[name].find(word) is None and verb_lemma(word) in lexicon.TACIT


def _role(model: PhotoModel, name: str, word: str) -> Role | None:
    field = model.fields[name]
    classes = field.meaning(word)
    if not classes:
        return None
    own = field.find(word) or classes[0]  # the field may know only the word's kinds
    return Role(model.place(name), own, tuple(classes))


class Scorer:
    """Scores photos for one query. With `commonest`, the model is cut to that many labels a field, and the query's."""

    def __init__(self, model: PhotoModel, query: Query, commonest: int | None = None) -> None:
        self._model = model
        self._query = query
        self._kept_classes = [np.arange(len(field.classes))[:commonest] for field in model.chain]
        for role in query.all_roles:
            self._kept_classes[role.t] = np.union1d(self._kept_classes[role.t], role.classes)
        self._potentials = model.potentials.narrowed(self._kept_classes) if commonest else model.potentials
        common_labels = [field.text[1 : _USUAL_LABELS + 1] for field in model.chain]
        self._usual_texts = np.vstack([model.doubt.photos, *common_labels])

    def __call__(self, vectors: Floats) -> Floats:
        """For each unit vector, the chance that it matches."""
        classes = sum(map(len, self._kept_classes))
        blocks = row_blocks(len(vectors), 4 * classes)  # inference holds a few numbers for each class
        return np.concatenate([self._chances(vectors[rows]) for rows in blocks])

    def _chances(self, vectors: Floats) -> Floats:
        query = self._query
        chances = np.ones(len(vectors))
        if query.all_roles:
            chances *= self._by_labels(vectors)
        asks_more_than_a_place = any(self._model.chain[role.t].name != "locative" for role in query.roles)
        if asks_more_than_a_place:
            chances[self._model.doubt.uncertain(vectors)] *= _IF_UNCERTAIN
        for sentence in query.sentences:
            chances *= self._by_sentence(vectors, sentence)
        for like in query.likes:
            chances *= self._by_likeness(vectors, like)
        return chances

    def _by_labels(self, vectors: Floats) -> Floats:
        """The product of the factors of the query's roles and words."""
        query = self._query
        distributions = self._potentials.chain([vectors] * len(self._kept_classes))
        log_partition, marginals, _ = distributions.expectations(np.ones(len(vectors)), pairs=False)

        chances = np.ones(len(vectors))
        if query.roles:
            chances = self._chance_of_tuple(distributions, log_partition, marginals)
        roles_per_field = Counter(role.t for role in query.roles)
        for role in query.roles:
            if roles_per_field[role.t] > 1:
                chances *= self._chance_of_role(marginals, role)
        for word in query.words:
            chances *= self._chance_of_word(marginals, word)
        for word in query.hints:
            chances *= self._chance_of_word(marginals, word) ** _HINT_POWER
        for word in query.without:
            unwanted = self._chance_of_word(marginals, word)
            chances *= np.where(unwanted < _RULED_OUT, 1 - unwanted, 0)
        return chances

    def _chance_of_word(self, marginals: Sequence[Floats], word: Word) -> Floats:
        return np.max([self._chance_of_role(marginals, role) for role in word], axis=0)

    def _chance_of_role(self, marginals: Sequence[Floats], role: Role) -> Floats:
        share = marginals[role.t][:, self._columns(role.t, role.classes)].sum(axis=1, dtype=float)
        return self._model.chain[role.t].chances(share, role.own)

    def _chance_of_tuple(self, distributions: Chain, log_partition: Floats, marginals: Sequence[Floats]) -> Floats:
        """The chance of a tuple that has one of the query's words in each field that the query names."""
        fields = self._model.chain
        weights = self._class_weights()
        matching = distributions.narrowed({t: self._columns(t, list(by_class)) for t, by_class in weights.items()})
        for t, by_class in weights.items():
            matching.unary[t] += np.log(list(by_class.values()))
        share = np.exp(matching.log_partition() - log_partition)

        for t, by_class in weights.items():
            asks_for_an_action = fields[t].name == "predicate" and _EMPTY_CLASS not in by_class
            if asks_for_an_action and len(weights) > 1:
                share /= 1 - _BARE_DISCOUNT * marginals[t][:, _EMPTY_CLASS]
        return np.mean([fields[role.t].chances(share, role.own) for role in self._query.roles], axis=0)

    def _class_weights(self) -> dict[int, dict[int, float]]:
        """By field and class, how much a tuple counts: in full for a word of the query, and less for its kinds."""
        weights: dict[int, dict[int, float]] = {}
        for role in self._query.roles:
            kinds = dict.fromkeys(role.classes, _KIND_WEIGHT)
            own = dict.fromkeys(self._model.chain[role.t].group(role.own), 1.0)
            weights[role.t] = kinds | weights.get(role.t, {}) | own
        return weights

    def _columns(self, t: int, classes: Sequence[int]) -> Ints:
        """Where these classes are among those that are kept of field t."""
        return np.searchsorted(self._kept_classes[t], classes)

    def _by_sentence(self, vectors: Floats, sentence: Floats) -> Floats:
        cosines = vectors @ self._usual_texts.T
        usual = np.log(np.exp(_USUAL_SHARPNESS * cosines).mean(axis=1)) / _USUAL_SHARPNESS
        excess = vectors @ sentence - usual
        return _sigmoid(_SENTENCE_SLOPE * (excess - _SENTENCE_MIDDLE))

    def _by_likeness(self, vectors: Floats, like: Floats) -> Floats:
        centred = vectors - self._model.centre
        centred_like = like - self._model.centre
        lengths = np.linalg.norm(centred, axis=1) * np.linalg.norm(centred_like)
        cosines = centred @ centred_like / np.maximum(lengths, 1e-12)
        return _sigmoid(_LIKE_SLOPE * (cosines - _LIKE_MIDDLE))


def _sigmoid(scores: Floats) -> Floats:
    return 1 / (1 + np.exp(-scores.astype(float)))


def best_matches(model: PhotoModel, query: Query, batches: Iterable[Batch], k: int) -> list[Match]:
    """The k likeliest of all the batches' photos, but for those ruled out. Of equals, the earlier comes first."""
    rescored = max(_FEWEST_RESCORED, _RESCORED_PER_MATCH * k)
    names, vectors = _first_pass(model, query, batches, rescored)
    if not names:
        return []
    chances = Scorer(model, query)(vectors)
    best = np.argsort(-chances, kind="stable")[:k]
    if query.without:
        best = best[chances[best] != 0]
    return [Match(image=names[row], probability=rounded(chances[row])) for row in best.tolist()]


def _first_pass(model: PhotoModel, query: Query, batches: Iterable[Batch], count: int) -> Batch:
    """The `count` photos that a cut-down model scores highest, in the order that they came. No more are ever held."""
    rough_scorer = Scorer(model, query, _FIRST_PASS_LABELS)
    names: list[str] = []
    vectors = np.zeros((0, len(model.centre)), np.float32)
    scores = np.zeros(0)
    for new_names, new_vectors in batches:
        all_names = names + new_names
        all_scores = np.append(scores, rough_scorer(new_vectors))
        kept = np.sort(np.argsort(-all_scores, kind="stable")[:count])
        is_new = kept >= len(names)
        vectors = np.vstack([vectors[kept[~is_new]], new_vectors[kept[is_new] - len(names)]])
        names = [all_names[row] for row in kept.tolist()]
        scores = all_scores[kept]
    return names, vectors
