"""Find lines and records by their words, as the user types."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cached_property

from tuplet.text.terms import UNSPACED

_ACCENTS = re.compile("[\u0300-\u036f]")
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")


class WordIndex:
    """`texts` is called at the first search."""

    def __init__(self, texts: Callable[[], Iterable[str]]) -> None:
        self._texts = texts

    @cached_property
    def _padded(self) -> list[str]:
        return [f" {' '.join(_words(text))} " for text in self._texts()]

    def find(self, query: str) -> list[int]:
        """The texts with every word of the query, singular or plural. Only if none has are their starts tried."""
        words = _words(query)
        whole = [[f" {form} " for form in _forms(word)] for word in words]
        starts = [[f" {word}"] for word in words]
        return self._having(whole) or self._having(starts)

    def _having(self, wanted: list[list[str]]) -> list[int]:
        numbers = list(range(len(self._padded)))
        for forms in wanted:
            search = re.compile("|".join(map(re.escape, forms))).search
            numbers = [number for number in numbers if search(self._padded[number])]
        return numbers


def _words(text: str) -> list[str]:
    return _WORD.findall(_ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold())


def _forms(word: str) -> set[str]:
    if len(word) < 3 or not word.isalpha():
        return {word}
    return {word, f"{word}s", f"{word}es", word.removesuffix("s"), word.removesuffix("es")}
