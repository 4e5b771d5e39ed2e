"""Find lines and records by their words, as the user types."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cached_property

from tuplet.text.terms import UNSPACED

_ACCENTS = re.compile("[\u0300-\u036f]")
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")


class WordIndex:
    """Finds texts by their words, whatever their case and accents. `texts` is not called until the first search."""

    def __init__(self, texts: Callable[[], Iterable[str]]) -> None:
        self._texts = texts

    @cached_property
    def _padded(self) -> list[str]:
        """Each text with a space on both sides of every word, so that a whole word is found as a substring."""
        return [f" {' '.join(_words(text))} " for text in self._texts()]

    def find(self, query: str) -> list[int]:
        """The numbers of the texts that have every word of the query, singular or plural.

        If there are none, the query's words are tried as the starts of words, since the user may still be typing.
        """
        words = _words(query)
        whole_words = [_padded_forms(word) for word in words]
        starts = [[f" {word}"] for word in words]
        return self._having(whole_words) or self._having(starts)

    def _having(self, forms_by_word: list[list[str]]) -> list[int]:
        """The numbers of the texts that have some form of every word."""
        numbers = list(range(len(self._padded)))
        for forms in forms_by_word:
            search = re.compile("|".join(map(re.escape, forms))).search
            numbers = [number for number in numbers if search(self._padded[number])]
        return numbers


def _words(text: str) -> list[str]:
    return _WORD.findall(_ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold())


def _padded_forms(word: str) -> list[str]:
    forms = {word}
    if len(word) >= 3 and word.isalpha():
        forms |= {f"{word}s", f"{word}es", word.removesuffix("s"), word.removesuffix("es")}
    return [f" {form} " for form in forms]
