"""Text in any script as lower-case terms, with numbers, times and part numbers read as people write them."""

import re
import unicodedata
from functools import lru_cache

from tuplet.text.moments import with_standard_moments
from tuplet.text.numbers import CURRENCIES, MOST_DIGITS, NUMBER_WORDS, NUMERAL, numeral_value, read_spelt_numbers

Term = str | float

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces, so each character is a term.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
# \w leaves out the vowel signs of Indic scripts, which are marks.
LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])"
# Kept verbatim are a time, a version such as 1.2.3, a run of digits too long for a float, and a code such as 3a4.
_TERM = re.compile(
    rf"""(?P<verbatim>\d\d:\d\d(?::\d\d)? | \d+(?:\.\d+){{2,}}(?<!\.\d{{3}})(?!\d) | \d{{{MOST_DIGITS + 1},}}
                      | \d+[a-z]+\d{LETTER}*)
       | (?P<minus>(?<![\w)%])-[{CURRENCIES}]?)? (?P<number>{NUMERAL} | (?<![\w.])\.\d+) (?:(?:st|nd|rd|th)\b)?
       | (?P<word>{LETTER}+ | [{UNSPACED}] | [%°{CURRENCIES}])""",
    re.VERBOSE,
)
_ACCENTS = re.compile("[\u0300-\u036f]")
_THIN_SPACE_IN_A_NUMBER = re.compile(r"(?<=\d)[\u00a0\u2009\u202f](?=\d{3}(?!\d))")
_SPACED_AMOUNT = re.compile(r"(?<![\d.,])\d{1,3}(?: \d{3})+,\d\d(?!\d)")
_HUMPS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_HYPHENATED = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]+(?:-[A-Za-z0-9]+)+(?![A-Za-z0-9]|[.,:]\d)")
_NUMBER_AND_WORDS = re.compile(r"\d+(?:st|nd|rd|th)?(?:-\d+)*-[A-Za-z][a-z]+(?:-.*)?|\d+-\d+[a-z]+")  # 5-star, 5-10mph


@lru_cache(maxsize=100_000)
def terms(text: str) -> tuple[Term, ...]:
    """Words without case or accents, and a float for each number.

    "badPass" is two words, "KX-TGA670B" is "kxtga670b", "6:40 pm" is "18:40", and "8,50" is 8.5.
    """
    if not text.isascii():
        text = without_accents(_THIN_SPACE_IN_A_NUMBER.sub("", text))
    if "," in text:
        text = _SPACED_AMOUNT.sub(lambda match: match[0].replace(" ", ""), text)
    read: list[Term] = []
    for chunk in with_standard_moments(text).split():
        read += _chunk_terms(chunk)
    if not NUMBER_WORDS.isdisjoint(read):
        read = read_spelt_numbers(read)
    return tuple(read)


def without_accents(text: str) -> str:
    """The text without accents, and with plain forms for full-width characters, minus signs and hyphens."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).replace("−", "-").replace("‐", "-")


@lru_cache(maxsize=200_000)
def _chunk_terms(chunk: str) -> tuple[Term, ...]:
    """The terms of a run of characters between spaces."""
    if chunk.isascii() and chunk.isalpha() and chunk[1:].islower():  # a plain word, as most are
        return (chunk.lower(),)
    if "-" in chunk:
        chunk = _HYPHENATED.sub(_joined_if_a_code, chunk)
    read: list[Term] = []
    for verbatim, minus, number, word in _TERM.findall(_HUMPS.sub(" ", chunk).casefold()):
        if number:
            value = numeral_value(number)
            read.append(-value if minus else value)
        else:
            read.append(verbatim or word)
    return tuple(read)


def _joined_if_a_code(match: re.Match[str]) -> str:
    """A part number or a phone number loses its hyphens. A range, a score and "5-star" keep theirs."""
    groups = match[0].split("-")
    joined = "".join(groups)
    if joined.isdecimal():
        is_code = len(joined) >= 7 and (len(groups) > 2 or len(groups[0]) != len(groups[1]))
    else:
        is_code = not joined.isalpha() and not _NUMBER_AND_WORDS.fullmatch(match[0])
    return joined.lower() if is_code else match[0]
