"""The first paper's extractor: verbs are predicates, and an SVM on dependency paths gives each noun its role."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, product
from typing import TYPE_CHECKING, NamedTuple, Self

from sklearn.feature_extraction import FeatureHasher
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

from tuplet.captions.decoding import CaptionTuple
from tuplet.captions.pieces import ROLES
from tuplet.captions.targets import targets
from tuplet.errors import InputError, MissingExtraError, require_extra
from tuplet.parallel.maps import batched
from tuplet.text.lemmas import noun_lemma, verb_lemma

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc, Token

_NO_ROLE = 0  # role r above this is ROLES[r − 1]
_CAPTIONS_AT_ONCE = 1000


class _Pair(NamedTuple):
    verb: "Token"
    noun: "Token"


class DependencyExtractor:
    """Takes the place of a `TupleExtractor`, once it is fitted. It needs the `baselines` extra.

    Parameters
    ----------
    nlp : a spaCy pipeline with a tagger and a parser, or the name of one.
    C : the `LinearSVC`'s.
    """

    def __init__(self, nlp: "str | Language" = "en_core_web_sm", *, C: float = 0.1) -> None:
        require_extra("baselines")
        self.nlp = _load_pipeline(nlp) if isinstance(nlp, str) else nlp
        self.C = C
        self._nlp_argument = nlp
        self._role_classifier: Pipeline | None = None

    def __repr__(self) -> str:
        return f"DependencyExtractor({self._nlp_argument!r}, C={self.C!r})"

    def fit(self, captions: Sequence[str], tuples: Sequence[Sequence[Mapping[str, object]]]) -> Self:
        """Learn from a list of tuples for each caption, as `TupleExtractor.fit` does."""
        if len(captions) != len(tuples):
            raise InputError(f"There are {len(captions)} captions and {len(tuples)} lists of tuples.")
        features, roles = [], []
        for doc, caption_tuples in zip(self.nlp.pipe(captions), tuples, strict=True):
            words = [token.text for token in doc]
            (tags,) = targets([words], caption_tuples)
            for verb, noun in _pairs(doc):
                features.append(_features(verb, noun))
                roles.append(tags.roles[verb.i, noun.i].argmax())
        if len(set(roles)) < 2:
            raise InputError("The tuples give no verb's nouns different roles, so there is nothing to learn.")
        classifier = make_pipeline(FeatureHasher(2**18), LinearSVC(C=self.C, random_state=0))
        self._role_classifier = classifier.fit(features, roles)
        return self

    def predict(self, captions: Iterable[str]) -> list[list[CaptionTuple]]:
        """The tuples of each caption. The SVM gives no probabilities, so each has a probability of 1."""
        return list(self.stream(captions))

    def stream(self, captions: Iterable[str]) -> Iterator[list[CaptionTuple]]:
        """As `predict`, but the captions are read and answered a batch at a time."""
        if self._role_classifier is None:
            raise InputError("A DependencyExtractor has no built-in weights. Fit it to captions with tuples first.")
        for docs in batched(self.nlp.pipe(captions), _CAPTIONS_AT_ONCE):
            pairs_by_caption = [_pairs(doc) for doc in docs]
            features = [_features(verb, noun) for verb, noun in chain.from_iterable(pairs_by_caption)]
            roles = self._role_classifier.predict(features).tolist() if features else []
            start = 0
            for pairs in pairs_by_caption:
                yield _tuples(pairs, roles[start : start + len(pairs)])
                start += len(pairs)


def _load_pipeline(name: str) -> "Language":
    import spacy

    try:
        return spacy.load(name, exclude=["ner", "lemmatizer"])
    except OSError as error:
        raise MissingExtraError(f"spaCy has no model {name}. Run: python -m spacy download {name}") from error


def _pairs(doc: "Doc") -> list[_Pair]:
    """Every predicate with every noun. "Is" counts where it is the sentence's own verb."""
    verbs = [token for token in doc if token.pos_ == "VERB" or (token.pos_ == "AUX" and token.dep_ == "ROOT")]
    nouns = [token for token in doc if token.pos_ in ("NOUN", "PROPN", "PRON")]
    return [_Pair(verb, noun) for verb, noun in product(verbs, nouns)]


def _tuples(pairs: Sequence[_Pair], roles: Sequence[int]) -> list[CaptionTuple]:
    """One tuple for each verb that has a noun in some role."""
    by_verb: dict[int, CaptionTuple] = {}
    for (verb, noun), role in zip(pairs, roles, strict=True):
        if role == _NO_ROLE:
            continue
        if verb.i not in by_verb:
            predicate = verb_lemma(verb.text)
            by_verb[verb.i] = CaptionTuple(predicate=predicate, actor=[], patient=[], locative=[], probability=1.0)
        by_verb[verb.i][ROLES[role - 1]].append(noun_lemma(noun.text))  # type: ignore[literal-required]
    return list(by_verb.values())


def _dependency_path(verb: "Token", noun: "Token") -> list[tuple[str, "Token"]]:
    """The steps from the verb up to their lowest shared ancestor, and down to the noun, each with its arrow.

    It is empty if they are in different sentences.
    """
    above_verb = [verb, *verb.ancestors]
    above_noun = [noun, *noun.ancestors]
    for height, token in enumerate(above_verb):
        if token in above_noun:
            up = above_verb[:height]
            down = reversed(above_noun[: above_noun.index(token)])
            return [("↑", step) for step in up] + [("↓", step) for step in down]
    return []


def _features(verb: "Token", noun: "Token") -> dict[str, str]:
    steps = _dependency_path(verb, noun)
    path = "".join(arrow + token.dep_ for arrow, token in steps)
    plain_path = path.replace("↓conj", "").replace("↑conj", "")  # conjuncts share a role
    side = "before" if noun.i < verb.i else "after"
    preposition = noun.head.lower_ if noun.dep_ == "pobj" else ""
    noun_word = noun_lemma(noun.text)
    verb_word = verb_lemma(verb.text)
    return {
        "path": path,
        "plain path": f"{plain_path} {side}",
        "tagged path": "".join(arrow + token.pos_ for arrow, token in steps),
        "worded path": "".join(arrow + _preposition_or_relation(token) for arrow, token in steps),
        "length": f"{min(len(steps), 6)} {side}",
        "distance": str(max(-8, min(noun.i - verb.i, 8))),
        "relations": f"{verb.dep_} {noun.dep_} {side}",
        "tags": f"{verb.tag_} {noun.tag_} {noun.dep_}",
        "noun": noun_word,
        "noun and relation": f"{noun_word} {noun.dep_} {side}",
        "preposition": f"{preposition} {side}",
        "preposition and noun": f"{preposition} {noun_word}",
        "verb and path": f"{verb_word} {plain_path} {preposition}",
    }


def _preposition_or_relation(token: "Token") -> str:
    return token.lower_ if token.pos_ == "ADP" else token.dep_
