"""The first paper's extractor: verbs are predicates, and an SVM on dependency paths gives each noun its role."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from sklearn.feature_extraction import FeatureHasher
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from tuplet.captions.decoding import CaptionTuple
from tuplet.captions.pieces import ROLES
from tuplet.captions.targets import targets
from tuplet.errors import InputError, MissingExtraError, require_extra
from tuplet.parallel.maps import batched
from tuplet.text.lemmas import noun_lemma, verb_lemma


class DependencyExtractor:
    """Takes the place of a `TupleExtractor`, once it is fitted. `nlp` is a spaCy pipeline, or the name of one."""

    def __init__(self, nlp: Any = "en_core_web_sm", *, C: float = 0.1) -> None:
        require_extra("baselines")
        import spacy

        try:
            self.nlp = spacy.load(nlp, exclude=["ner", "lemmatizer"]) if isinstance(nlp, str) else nlp
        except OSError as error:
            raise MissingExtraError(f"spaCy has no model {nlp}. Run: python -m spacy download {nlp}") from error
        self.C = C
        self._roles: Any = None

    def fit(self, captions: Sequence[str], tuples: Sequence[Sequence[Mapping[str, Any]]]) -> Self:
        """Learn from a list of tuples for each caption, as `TupleExtractor.fit` does."""
        if len(captions) != len(tuples):
            raise InputError(f"There are {len(captions)} captions and {len(tuples)} lists of tuples.")
        features, roles = [], []
        for doc, written in zip(self.nlp.pipe(captions), tuples, strict=True):
            (tags,) = targets([[token.text for token in doc]], written)
            for verb, noun in _pairs(doc):
                features.append(_features(verb, noun))
                roles.append(tags.roles[verb.i, noun.i].argmax())
        if len(set(roles)) < 2:
            raise InputError("The tuples give no verb's nouns different roles, so there is nothing to learn.")
        self._roles = make_pipeline(FeatureHasher(2**18), LinearSVC(C=self.C, random_state=0)).fit(features, roles)
        return self

    def predict(self, captions: Iterable[str]) -> list[list[CaptionTuple]]:
        return list(self.stream(captions))

    def stream(self, captions: Iterable[str]) -> Iterator[list[CaptionTuple]]:
        if self._roles is None:
            raise InputError("A DependencyExtractor has no built-in weights. Fit it to captions with tuples first.")
        for docs in batched(self.nlp.pipe(captions), 1000):
            pairs = [_pairs(doc) for doc in docs]
            features = [_features(*pair) for found in pairs for pair in found]
            roles = iter(self._roles.predict(features).tolist() if features else [])
            for found in pairs:
                tuples: dict[int, Any] = {}
                for (verb, noun), role in zip(found, roles, strict=False):
                    if role:
                        blank = {"predicate": verb_lemma(verb.text), **{name: [] for name in ROLES}, "probability": 1.0}
                        tuples.setdefault(verb.i, blank)[ROLES[role - 1]].append(noun_lemma(noun.text))
                yield list(tuples.values())


def _pairs(doc: Any) -> list[tuple[Any, Any]]:
    """Every predicate with every noun. "Is" counts where it is the sentence's own verb."""
    verbs = [token for token in doc if token.pos_ == "VERB" or (token.pos_ == "AUX" and token.dep_ == "ROOT")]
    return [(verb, noun) for verb in verbs for noun in doc if noun.pos_ in ("NOUN", "PROPN", "PRON")]


def _features(verb: Any, noun: Any) -> dict[str, str]:
    up, down = [verb, *verb.ancestors], [noun, *noun.ancestors]
    shared = next((token for token in up if token in down), None)
    steps = [("↑", t) for t in up[: up.index(shared)]] if shared is not None else []
    steps += [("↓", t) for t in down[: down.index(shared)][::-1]] if shared is not None else []
    path = "".join(way + token.dep_ for way, token in steps)
    # Conjuncts share a role, so the path is also given without them.
    plain = path.replace("↓conj", "").replace("↑conj", "")
    side, preposition = "before" if noun.i < verb.i else "after", noun.head.lower_ if noun.dep_ == "pobj" else ""
    word, action = noun_lemma(noun.text), verb_lemma(verb.text)
    return {
        "path": path,
        "plain path": f"{plain} {side}",
        "tagged path": "".join(way + token.pos_ for way, token in steps),
        "worded path": "".join(way + (token.lower_ if token.pos_ == "ADP" else token.dep_) for way, token in steps),
        "length": f"{min(len(steps), 6)} {side}",
        "distance": str(max(-8, min(noun.i - verb.i, 8))),
        "relations": f"{verb.dep_} {noun.dep_} {side}",
        "tags": f"{verb.tag_} {noun.tag_} {noun.dep_}",
        "noun": word,
        "noun and relation": f"{word} {noun.dep_} {side}",
        "preposition": f"{preposition} {side}",
        "preposition and noun": f"{preposition} {word}",
        "verb and path": f"{action} {plain} {preposition}",
    }
