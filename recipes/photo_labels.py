"""Choose the built-in photo model's words, from the tuples of captions and from WordNet."""

import math
import re
import tomllib
from collections import Counter
from itertools import pairwise
from pathlib import Path

from lemminflect import getAllLemmas
from wordnet import ANIMAL, FOOD, WordNet

from tuplet.text import lexicon
from tuplet.text.lemmas import noun_label

# Names whose last word alone would mislead. A caption that has one teaches the whole name.
PHRASES = [
    "hot dog",
    "teddy bear",
    "traffic light",
    "ice cream",
    "parking meter",
    "parking lot",
    "living room",
    "dining room",
    "remote control",
    "cutting board",
    "ferris wheel",
    "roller coaster",
    "guinea pig",
    "sea lion",
]
# A word is learnt from photos if this many tuples have it, at the least.
LEAST_TUPLES = {"predicate": 20, "actor": 10, "locative": 20}
# Sights that few captions name, and that WordNet does not file under things.
SIGHTS = """aurora cemetery coral fjord glacier jungle lightning marina meadow nebula orchard rainforest savanna swamp
    vineyard""".split()
# A rare actor also counts as the everyday word above it, as a macaw does as a bird. Nobody calls a sofa "furniture".
_EVERYDAY = set(
    """bag ball boat bottle bread bridge candy car chair cheese clock coat flower gun hat jacket knife lamp mushroom
    sculpture ship shoe soup tower train tree truck""".split()
)
# What a photo shows by these names is not the sense that WordNet lists first.
_NOT_AS_LISTED = set("bat beef cricket feeder mouse skate stunt".split())


def excluded_words():
    reasons = tomllib.loads(Path(__file__).with_name("excluded_labels.toml").read_text(encoding="utf-8"))
    return {
        field: {word.replace("_", " ") for words in by_reason.values() for word in words.split()}
        for field, by_reason in reasons.items()
    }


class Nouns:
    """WordNet's names for what a photo can be of. `pieces` says how many tokens the encoder makes of a word."""

    def __init__(self, captions, pieces):
        self.wordnet, self.pieces = WordNet(), pieces
        self.said = Counter()
        for caption in captions:
            words = re.findall("[a-z]+", caption.lower())
            self.said.update(words)
            self.said.update(f"{first} {noun_label(second)}" for first, second in pairwise(words))
        senses = self.wordnet.senses
        first = ["animal", "fungus", "artifact", "food", "fruit", "geological formation", "body of water"]
        self._visible = {senses[word][0] for word in first} | {senses["plant"][1], senses["food"][1]}
        self._unseen = {senses[word][0] for word in ("drug", "microorganism", "circuit")}

    def sense(self, word):
        """The thing that a word names in a photo, if one of its main senses is such. A photo of a crane is a bird's."""
        senses = [sense for sense in self.wordnet.senses.get(word, []) if not sense.is_name]
        main = senses[:1] if self.wordnet.as_noun[word] > 2 else senses[:2]
        for sense in sorted(main, key=lambda sense: sense.file != ANIMAL):
            kinds = {sense, *self.wordnet.ancestors(sense)}
            spelt_so = word in sense.words or self.wordnet.is_a(sense, "dog")  # only breeds have capitals
            if spelt_so and kinds & self._visible and not kinds & self._unseen and not sense.is_marked:
                return sense
        return None

    def rare(self, learnt, excluded):
        """One familiar word for each thing that `learnt` has no word for, and the other words for those things."""
        by_sense = {}
        for word in self.wordnet.senses:
            if word not in excluded and (sense := self.sense(word)) and (word in learnt or self._familiar(word, sense)):
                by_sense.setdefault(sense, []).append(word)
        labels, aliases = [], {}
        for sense, words in by_sense.items():
            order = [word.lower() for word in sense.words]
            best = max(words, key=lambda word: (word in learnt, self.said[word] // 3, -order.index(word)))
            if best not in learnt:
                labels.append(best)
            aliases |= {word: best for word in words if word != best and word not in learnt}
        return list(dict.fromkeys([*labels, *(word for word in SIGHTS if word not in learnt)])), aliases

    def _familiar(self, word, sense):
        """Whether people use the word: captions or a small dictionary have it, or the encoder spells it short."""
        wordnet = self.wordnet
        if not re.fullmatch("[a-z]{3,}( [a-z]+)?", word) or wordnet.as_other[word] > wordnet.as_noun[word]:
            return False
        if " " in word:
            first = word.split()[0]
            return self.said[word] >= 2 and (sense.file == ANIMAL or wordnet.as_other[first] <= wordnet.as_noun[first])
        if noun_label(word) != word:
            return False
        if self.said[word] or word in getAllLemmas(word, "NOUN").get("NOUN", ()):
            return True
        if sense.words[0].lower() != word:
            return False
        if wordnet.is_a(sense, "dog"):
            return True
        if wordnet.is_a(sense, "mammal") or wordnet.is_a(sense, "bird"):
            return self.pieces(word) <= 2
        return sense.file in (ANIMAL, FOOD) and self.pieces(word) == 1

    def broader(self, labels):
        """For each label, the nearest label that it is a kind of. The package's own lexicon groups the people."""
        senses = {label: self.sense(label) for label in labels if label not in lexicon.PEOPLE | _NOT_AS_LISTED}
        named = {}
        for label, sense in senses.items():
            if sense:
                named.setdefault(sense, label)
        parents = {}
        for label, sense in senses.items():
            kinds = [sense, *self.wordnet.ancestors(sense)] if sense else []
            if parent := next((named[kind] for kind in kinds if named.get(kind, label) != label), None):
                parents[label] = parent
        return parents

    def specific(self, rare, broader):
        """The rare labels that also count as their broader one: kinds of an everyday thing, or of some animal."""
        found, is_rare = [], set(rare).__contains__
        for label in filter(broader.get, rare):
            above = broader[label]
            while is_rare(above) and above in broader:
                above = broader[above]
            is_animal = self.sense(label).file == ANIMAL and broader[label] != "animal"
            if is_animal or above in _EVERYDAY:
                found.append(label)
        return found

    def familiarity(self, word):
        """A guess at the log of how often a photo is of this. The encoder names rare things too readily."""
        is_spelt_long = self.pieces(word) > len(word.split())
        return 0.4 * math.log(1 + min(self.said[word], 100)) - 1.5 * is_spelt_long
