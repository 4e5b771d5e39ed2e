"""Choose the built-in photo model's words, from the tuples of captions and from WordNet."""

import math
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from itertools import pairwise
from pathlib import Path

from lemminflect import getAllLemmas
from wordnet import ANIMAL, FOOD, Sense, WordNet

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


def excluded_words() -> dict[str, set[str]]:
    """By field, the words in excluded_labels.toml, for whatever reason."""
    table = tomllib.loads(Path(__file__).with_name("excluded_labels.toml").read_text(encoding="utf-8"))
    excluded = {}
    for field, by_reason in table.items():
        words = " ".join(by_reason.values()).split()
        excluded[field] = {word.replace("_", " ") for word in words}
    return excluded


class Nouns:
    """WordNet's names for what a photo can be of. `count_pieces` says how many tokens the encoder makes of a word."""

    def __init__(self, captions: Iterable[str], count_pieces: Callable[[str], int]) -> None:
        self._wordnet = WordNet()
        self._count_pieces = count_pieces
        self._in_captions = Counter()  # of each word, and of each pair of words
        for caption in captions:
            words = re.findall("[a-z]+", caption.lower())
            self._in_captions.update(words)
            self._in_captions.update(f"{first} {noun_label(second)}" for first, second in pairwise(words))

        senses = self._wordnet.senses
        visible = ["animal", "fungus", "artifact", "food", "fruit", "geological formation", "body of water"]
        # WordNet's first "plant" is a factory, and its second "food" is the solid kind.
        self._visible = {senses[word][0] for word in visible} | {senses["plant"][1], senses["food"][1]}
        self._invisible = {senses[word][0] for word in ("drug", "microorganism", "circuit")}

    def sense(self, word: str) -> Sense | None:
        """The thing that a word names in a photo, if one of its main senses is such. A photo of a crane is a bird's."""
        senses = [sense for sense in self._wordnet.senses.get(word, []) if not sense.is_name]
        order_is_attested = self._wordnet.as_noun[word] > 2
        main_senses = senses[:1] if order_is_attested else senses[:2]
        for sense in sorted(main_senses, key=lambda sense: sense.file != ANIMAL):
            kinds = {sense, *self._wordnet.ancestors(sense)}
            is_visible = kinds & self._visible and not kinds & self._invisible
            is_common_noun = word in sense.words or self._wordnet.is_a(sense, "dog")  # only breeds have capitals
            if is_visible and is_common_noun and not sense.is_marked:
                return sense
        return None

    def rare(self, learnt: Collection[str], excluded: Collection[str]) -> tuple[list[str], dict[str, str]]:
        """One familiar word for each thing that `learnt` has no word for, and the label of each other word."""
        by_sense = defaultdict(list)
        for word in self._wordnet.senses:
            sense = None if word in excluded else self.sense(word)
            if sense and (word in learnt or self._is_familiar(word, sense)):
                by_sense[sense].append(word)

        labels, aliases = [], {}
        for sense, words in by_sense.items():
            best = self._best_word(sense, words, learnt)
            labels.append(best)
            aliases |= {word: best for word in words if word != best and word not in learnt}
        return [label for label in dict.fromkeys(labels + SIGHTS) if label not in learnt], aliases

    def broader(self, labels: Iterable[str]) -> dict[str, str]:
        """For each label, the nearest label that it is a kind of. The package's own lexicon groups the people."""
        senses, first_labels = {}, {}
        for label in labels:
            sense = self.sense(label)
            if sense and label not in lexicon.PEOPLE and label not in _NOT_AS_LISTED:
                senses[label] = sense
                first_labels.setdefault(sense, label)

        parents = {}
        for label, sense in senses.items():
            for kind in [sense, *self._wordnet.ancestors(sense)]:
                if kind in first_labels and first_labels[kind] != label:
                    parents[label] = first_labels[kind]
                    break
        return parents

    def specific(self, rare: list[str], broader: dict[str, str]) -> list[str]:
        """The rare labels that also count as their broader one: kinds of an everyday thing, or of some animal."""
        rare_with_parent = set(rare) & broader.keys()
        specific = []
        for label in rare:
            if label not in broader:
                continue
            ancestor = broader[label]
            while ancestor in rare_with_parent:
                ancestor = broader[ancestor]
            is_kind_of_an_animal = self.sense(label).file == ANIMAL and broader[label] != "animal"
            if is_kind_of_an_animal or ancestor in _EVERYDAY:
                specific.append(label)
        return specific

    def familiarity(self, word: str) -> float:
        """A guess at the log of how often a photo is of this. The encoder names rare things too readily."""
        familiarity = 0.4 * math.log(1 + min(self._in_captions[word], 100))
        is_spelt_in_parts = self._count_pieces(word) > len(word.split())
        return familiarity - 1.5 if is_spelt_in_parts else familiarity

    def _best_word(self, sense: Sense, words: list[str], learnt: Collection[str]) -> str:
        """A learnt word, or else the one that captions clearly use most, or else WordNet's first."""
        listed = [word.lower() for word in sense.words]
        return max(words, key=lambda word: (word in learnt, self._in_captions[word] // 3, -listed.index(word)))

    def _is_familiar(self, word: str, sense: Sense) -> bool:
        """Whether people use the word: captions or a small dictionary have it, or the encoder spells it short."""
        if not (re.fullmatch("[a-z]{3,}( [a-z]+)?", word) and self._is_mostly_a_noun(word)):
            return False
        if " " in word:
            first_word = word.split()[0]
            return self._in_captions[word] >= 2 and (sense.file == ANIMAL or self._is_mostly_a_noun(first_word))
        if noun_label(word) != word:
            return False
        if self._in_captions[word] or word in getAllLemmas(word, "NOUN").get("NOUN", ()):
            return True
        if sense.words[0].lower() != word:
            return False
        if self._wordnet.is_a(sense, "dog"):
            return True
        if self._wordnet.is_a(sense, "mammal") or self._wordnet.is_a(sense, "bird"):
            return self._count_pieces(word) <= 2
        return sense.file in (ANIMAL, FOOD) and self._count_pieces(word) == 1

    def _is_mostly_a_noun(self, word: str) -> bool:
        return self._wordnet.as_noun[word] >= self._wordnet.as_other[word]
