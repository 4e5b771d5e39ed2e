"""Text in any script as lower-case terms, with numbers read as people write them."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

Term = str | float

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces, so each character is a term.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
# \w leaves out the vowel signs of Indic scripts, which are marks.
_LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])"
_TERM = re.compile(
    rf"""(?P<number>(?:(?<![\w)%])-)?(?<![\d.])(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+)(?:\.\d+)?(?!\.?\d))
       | (?P<word>{_LETTER}+ | [{UNSPACED}] | [%°$€£])""",
    re.VERBOSE,
)
_ACCENTS = re.compile("[\u0300-\u036f]")
_HUMPS = re.compile(r"(?<=[a-z])(?=[A-Z])")

_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen""".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_SMALL = {word: float(n) for n, word in enumerate(_UNITS)} | {word: 20.0 + 10 * n for n, word in enumerate(_TENS)}
_SCALES = {"hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9}


@lru_cache(maxsize=100_000)
def terms(text: str) -> tuple[Term, ...]:
    """Words without case or accents, and a float for each of "1,200", "3.5", "-4" and "twenty-one"."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text))).replace("−", "-")
    found: list[Term] = []
    room = 0.0  # a spelt number goes on with words worth less than this
    tokens = _TERM.findall(text.casefold())
    for (number, word), (_, after) in pairwise([*tokens, ("", "")]):
        last = found[-1] if found and isinstance(found[-1], float) else None
        if word == "and" and _SMALL.get(after, room) < room >= 100:
            continue
        if word in _SCALES and last is not None:
            room = _SCALES[word]
            lower = last % (1000 * room) if word != "hundred" else last % 100  # "two thousand five hundred"
            found[-1] = last - lower + lower * room
        elif word in _SCALES:
            found.append(room := _SCALES[word])
        elif word in _SMALL:
            value = _SMALL[word]
            if last is not None and value < room:
                found[-1] = last + value
            else:
                found.append(-value if found[-1:] == ["minus"] else value)
            room = 10.0 if value >= 20 else 0.0
        else:
            room = 0.0
            value = float(number.replace(",", "")[:300]) if number else 0.0
            found.append((-value if found[-1:] == ["minus"] else value) if number else word)
    return tuple(found)


def value_terms(value: str) -> tuple[Term, ...]:
    """The terms that a text might use for a value such as "badPass" or "South_Africa"."""
    return terms(_HUMPS.sub(" ", value))
