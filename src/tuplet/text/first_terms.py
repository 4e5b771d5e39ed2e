"""Terms as 0.1.0 read them, which is how the aligners that it saved know their words.

It had no times, dates, decimal commas or part numbers, and split CamelCase only in values.
"""

import re
from functools import lru_cache

from tuplet.text.numbers import read_spelt_numbers
from tuplet.text.terms import LETTER, UNSPACED, Term, without_accents

_TERM = re.compile(
    rf"""(?P<number>(?:(?<![\w)%])-)?(?<![\d.])(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+)(?:\.\d+)?(?!\.?\d))
       | (?P<word>{LETTER}+ | [{UNSPACED}] | [%°$€£])""",
    re.VERBOSE,
)
_HUMPS = re.compile(r"(?<=[a-z])(?=[A-Z])")
_MOST_DIGITS = 300  # a longer number would overflow a float


@lru_cache(maxsize=100_000)
def line_terms(text: str) -> tuple[Term, ...]:
    tokens: list[Term] = []
    for number, word in _TERM.findall(without_accents(text).casefold()):
        if number:
            tokens.append(float(number.replace(",", "")[:_MOST_DIGITS]))
        else:
            tokens.append(word)
    return tuple(read_spelt_numbers(tokens))


def value_terms(value: str) -> tuple[Term, ...]:
    return line_terms(_HUMPS.sub(" ", value))
