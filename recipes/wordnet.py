"""WordNet's nouns, read from its database files, as Debian's wordnet-base installs them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

FOLDER = Path("/usr/share/wordnet")
ANIMAL, FOOD = 5, 13  # the numbers of two lexicographer files, as lexnames(5WN) lists them


@dataclass(frozen=True, eq=False)
class Sense:
    """A synset: one meaning, and the words for it."""

    offset: str
    file: int  # its lexicographer file, which is its broad topic
    words: list[str]
    broader: list[str]  # the offsets of its hypernyms
    is_name: bool  # of one thing, as "Everest" is
    is_marked: bool  # as slang, a slur, a trade name or the like


class WordNet:
    def __init__(self, folder: Path = FOLDER) -> None:
        self.by_offset = {sense.offset: sense for sense in map(_sense, _entries(folder / "data.noun"))}
        self.senses = {}  # of each noun, the commonest first
        for word, _, count, *rest in _entries(folder / "index.noun"):
            self.senses[word.replace("_", " ")] = [self.by_offset[offset] for offset in rest[-int(count) :]]
        # How often the tagged corpus uses each word as a noun, and as anything else.
        self.as_noun, self.as_other = Counter(), Counter()
        for key, _, count in _entries(folder / "cntlist.rev"):
            word, _, lexical_sense = key.partition("%")
            uses = self.as_noun if lexical_sense.startswith("1") else self.as_other
            uses[word.replace("_", " ")] += int(count)
        self.ancestors = cache(self._ancestors)

    def _ancestors(self, sense: Sense) -> list[Sense]:
        """All that a sense is a kind of, the nearest first."""
        parents = [self.by_offset[offset] for offset in sense.broader]
        further = [ancestor for parent in parents for ancestor in self.ancestors(parent)]
        return list(dict.fromkeys(parents + further))

    def is_a(self, sense: Sense, word: str) -> bool:
        """Whether a sense is a kind of the commonest sense of `word`."""
        return self.senses[word][0] in self.ancestors(sense)


def _entries(path: Path) -> Iterator[list[str]]:
    """The fields of each line, without its gloss."""
    for line in path.read_text(encoding="utf-8").splitlines():
        if not line.startswith(" "):  # the licence is indented
            yield line.partition(" | ")[0].split()


def _sense(entry: list[str]) -> Sense:
    """After a count of words come two fields for each, a count of pointers, and four fields for each of those."""
    offset, file, _, count, *rest = entry
    end = 2 * int(count, 16)
    words = [word.replace("_", " ") for word in rest[:end:2]]
    symbols, targets = rest[end + 1 :: 4], rest[end + 2 :: 4]
    broader = [target for symbol, target in zip(symbols, targets, strict=True) if symbol == "@"]
    return Sense(offset, int(file), words, broader, is_name="@i" in symbols, is_marked=";u" in symbols)
