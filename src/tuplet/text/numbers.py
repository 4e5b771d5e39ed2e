"""Numbers as people write them, in a sentence or in a cell of a table.

A comma before exactly three digits groups thousands, and before any other number of them is the decimal mark. A single
point is always the decimal mark. Where both occur, the last one is.
"""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

MOST_DIGITS = 15  # a longer run of digits is a code, which a float would not hold exactly
CURRENCIES = "$€£¥₹₩₽₺₪"

# The digits of one number, with no sign.
NUMERAL = r"""(?:
    [1-9]\d{0,2} (?:,\d{3})+ (?!,?\d) (?:\.\d+)?        # 1,200.50
  | [1-9]\d? (?:,\d\d)+ ,\d{3} (?!,?\d) (?:\.\d+)?      # 12,34,567
  | [1-9]\d{0,2} (?:['’]\d{3})+ (?!\d) (?:[.,]\d+)?     # 1'200.50
  | [1-9]\d{0,2} (?:\.\d{3})+ ,\d+                      # 1.200,50
  | [1-9]\d{0,2} (?:\.\d{3}){2,} (?!\.?\d)              # 1.200.000
  | (?<!\d,) \d+ ,\d+ (?![.,]?\d)                       # 8,50, but not the list 1,2,3
  | \d+ (?:\.\d+)?
)"""
_GROUPED_BY_COMMAS = re.compile(r"[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d+)?")
_MONEY = rf"(?:[A-Z]{{0,2}}[{CURRENCIES}]|USD|EUR|GBP|CHF|JPY|CAD|AUD|CNY|INR|SEK|NOK|DKK|PLN|kr\.?|zł)"
_CELL = re.compile(
    rf"""(?P<open>\()? (?P<sign>[-+])? [ ]? (?:{_MONEY}[ ]?)? (?P<inner_sign>[-(])?
    (?P<digits>{NUMERAL} | \.\d+) (?P<exponent>[eE][-+]\d\d?)?
    (?:[ ]?(?:%|{_MONEY}))? (?P<close>[-)])?""",
    re.VERBOSE,
)
_SPACED_THOUSANDS = re.compile(r"(?<=\d) (?=\d{3}(?!\d))")
_LEADING_ZERO = re.compile(r"0\d")

_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen""".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
SMALL_NUMBERS = {word: float(value) for value, word in enumerate(_UNITS)}
SMALL_NUMBERS |= {word: 10.0 * tens for tens, word in enumerate(_TENS, start=2)}
_SCALES = {"hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9}
NUMBER_WORDS = frozenset([*SMALL_NUMBERS, *_SCALES, "minus"])


def numeral_value(digits: str) -> float:
    """The value of a match of NUMERAL."""
    digits = digits.replace("'", "").replace("’", "")
    if "," in digits and _GROUPED_BY_COMMAS.fullmatch(digits):
        return float(digits.replace(",", ""))
    if "," in digits or digits.count(".") > 1:
        return float(digits.replace(".", "").replace(",", "."))
    return float(digits)


def read_number(cell: str) -> float | None:
    """The number that a whole cell holds, or None.

    "-1,200.5", "8,50 €", "$399.00", "20%" and "1 200" are numbers, and "(177)" is −177. "007" is a code.
    """
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("–", "-")
    cell = cell.strip()
    if " " in cell and not cell.startswith("+"):  # "+44 7700 900123" is a phone number
        cell = _SPACED_THOUSANDS.sub("", cell)
    match = _CELL.fullmatch(cell)
    if not match or _LEADING_ZERO.match(match["digits"]):
        return None
    bracketed = "(" in (match["open"], match["inner_sign"])
    if bracketed != (match["close"] == ")"):
        return None
    value = numeral_value(match["digits"])
    if value >= 10**MOST_DIGITS:
        return None
    if match["exponent"]:
        value = float(f"{value:.15f}{match['exponent']}")
    negative = bracketed or "-" in (match["sign"], match["inner_sign"], match["close"])
    return -value if negative else value


def read_spelt_numbers(terms: Sequence[str | float]) -> list[str | float]:
    """The terms, with one float for each of "twenty one", "1.2 million" and "two hundred and six"."""
    read: list[str | float] = []
    room = 0.0  # the last number may go on with a word worth less than this: 10 after "twenty", 100 after "hundred"
    for term, following in pairwise([*terms, ""]):
        previous = read[-1] if read else ""
        if term == "and" and room >= 100 and following in SMALL_NUMBERS:
            continue
        if isinstance(term, str) and term in _SCALES:
            room = _SCALES[term]
            if isinstance(previous, float):
                read[-1] = _scaled(previous, _SCALES[term])
            else:
                read.append(room)
        elif isinstance(term, str) and term in SMALL_NUMBERS:
            value = SMALL_NUMBERS[term]
            if isinstance(previous, float) and value < room:
                read[-1] = previous + value
            elif previous == "minus":
                read.append(-value)
            else:
                read.append(value)
            room = 10.0 if value >= 20 else 0.0
        else:
            if isinstance(term, float) and previous == "minus":
                term = -term
            read.append(term)
            room = 0.0
    return read


def _scaled(number: float, scale: float) -> float:
    """The number, once a word like "hundred" follows it. In "two thousand five hundred", that scales only the five."""
    last_part = number % (100 if scale == 100 else 1000 * scale)
    return round(number - last_part + last_part * scale, 6)
