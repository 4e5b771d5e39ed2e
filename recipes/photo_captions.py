"""Read the captions that the built-in photo model learns from, and choose its common words from their tuples."""

import csv
import gzip
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, pairwise
from pathlib import Path

from photo_labels import LEAST_TUPLES, PHRASES, excluded_words

from tuplet import TupleExtractor
from tuplet.captions.decoding import CaptionTuple, words_in
from tuplet.photos.fields import FIELDS, chain_order
from tuplet.photos.training.mentions import with_mentions, with_phrases
from tuplet.photos.training.vocabulary import USELESS, Choices, Example, build_vocabulary
from tuplet.text import lexicon, tokens
from tuplet.text.lemmas import noun_lemma, verb_lemma

CHAIN = chain_order(FIELDS)


def captions_by_photo(path: Path) -> dict[str | None, list[str]]:
    """The captions of a CSV file. If it names no photos, they are all under None."""
    captions = defaultdict(list)
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            captions[row.get("image")].append(row["caption"])
    return dict(captions)


class Captions:
    """The tuples of every caption, in the words that the model will learn. Those are its `labels`, by field."""

    def __init__(self, texts: Iterable[str], extractor: TupleExtractor) -> None:
        self.texts = list(dict.fromkeys(texts))
        self.excluded = {name: words.union(*USELESS[name].values()) for name, words in excluded_words().items()}
        self.excluded["actor"] |= lexicon.PICTURES

        stated = {}
        for text, tuples in zip(self.texts, extractor.predict(self.texts), strict=True):
            stated[text] = [self._without_excluded(extracted) for extracted in with_phrases(text, tuples, PHRASES)]
        all_tuples = list(chain.from_iterable(stated.values()))
        self.labels = {name: self._common_words(name, all_tuples) for name in CHAIN}
        actors = set(self.labels["actor"])
        self._tuples = {text: with_mentions(text, tuples, actors) for text, tuples in stated.items()}

    def examples(self, photos: Iterable[list[str]]) -> list[Example]:
        """For each photo's list of captions, its weighted tuples, in the chain's order."""
        tuples = [list(chain.from_iterable(self._tuples[text] for text in texts)) for texts in photos]
        known = {name: set(labels) for name, labels in self.labels.items()}
        return build_vocabulary(tuples, Choices(CHAIN, max_labels=0, known=known)).examples

    def mentions(self) -> Counter[str]:
        """How many captions have each word, lemma or pair of words, in whatever role."""
        counts = Counter()
        for text in self.texts:
            words = tokens.words(text.lower())
            pairs = (f"{first} {noun_lemma(second)}" for first, second in pairwise(words))
            counts.update({*words, *map(noun_lemma, words), *map(verb_lemma, words), *pairs})
        return counts

    def _without_excluded(self, extracted: CaptionTuple) -> CaptionTuple:
        kept = extracted.copy()
        if kept["predicate"] in self.excluded["predicate"]:
            kept["predicate"] = None
        for role in ("actor", "locative"):
            kept[role] = [word for word in kept[role] if word not in self.excluded[role]]
        return kept

    def _common_words(self, name: str, tuples: list[CaptionTuple]) -> list[str]:
        """A field's labels, commonest first. A patient counts as an actor, since a photo may be of either."""
        counts = Counter()
        for extracted in tuples:
            counts.update(words_in(extracted, name))
            if name == "actor":
                counts.update(extracted["patient"])
        common = [word for word, count in counts.most_common() if count >= LEAST_TUPLES[name] or word in PHRASES]
        return [word for word in common if word not in self.excluded[name]]
