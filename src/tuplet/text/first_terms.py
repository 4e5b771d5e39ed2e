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


@lru_cache(maxsize=100_000)
def line_terms(text: str) -> tuple[Term, ...]:
    tokens = _TERM.findall(without_accents(text).casefold())
    return tuple(read_spelt_numbers([word or float(number.replace(",", "")[:300]) for number, word in tokens]))


def value_terms(value: str) -> tuple[Term, ...]:
    return line_terms(_HUMPS.sub(" ", value))
