"""Times of day and dates in running text, rewritten in one form, so that "6:40 pm" is spelt as "18:40" is."""

import re

from tuplet.text.numbers import SMALL_NUMBERS

_MONTHS = "january february march april may june july august september october november december".split()
_BY_ABBREVIATION = {month[:3]: month for month in _MONTHS}
_ABBREVIATIONS = "jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
_MINUTES_FROM_THE_HOUR = {"half past": 30, "quarter past": 15, "quarter to": -15}

_HOUR = "|".join([r"\d\d?", *(word for word, value in SMALL_NUMBERS.items() if 1 <= value <= 12)])
_PART_OF_DAY = "morning|afternoon|evening|night"
_CLOCK = re.compile(
    rf"""(?<![\w:.,]) (?:(?P<lead>{_PART_OF_DAY})[ ](?=\d))?
    (?:(?P<offset>half[ ]past|quarter[ ]past|quarter[ ]to)[ ])?
    (?P<hour>{_HOUR}) (?:(?P<mark>[:.h])(?P<minute>[0-5]\d) (?::(?P<second>[0-5]\d)(?:\.\d+)?)?)?
    (?P<oclock>[ ]o['"’]?[ ]?clock)?
    (?:[ ]?(?P<half>[ap])\.?m\b | [ ](?:in[ ]the|at)[ ](?P<part>{_PART_OF_DAY}))? z? (?![\w:]|[.,]\d)""",
    re.VERBOSE | re.IGNORECASE,
)
_MAY_HOLD_A_TIME = re.compile(rf"\d[:h]\d|[ap]\.?m\b|clock|half past|quarter |{_PART_OF_DAY}")
_YEAR_FIRST = re.compile(r"(?<![\w/.-])(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)(?:T(?=\d)|(?![\w/-]))")
_YEAR_LAST = re.compile(r"(?<![\w/.-])(?P<first>\d\d?)([-/.])(?P<second>\d\d?)\2(?P<year>\d{4})(?![\w/-])")
_SHORT_MONTH = re.compile(
    rf"\b({_ABBREVIATIONS})\b\.?[ -](?=\d)|(?:(?<=\d[ -])|(?<=\d[snrt][tdh] ))({_ABBREVIATIONS})\b-?", re.IGNORECASE
)
_DIGIT = re.compile(r"\d")
_MAY_HOLD_A_DATE = re.compile(rf"\d[-/.]\d\d?[-/.]\d|\b(?:{_ABBREVIATIONS})\b")


def with_standard_moments(text: str) -> str:
    """Each time becomes "18:40", and each date gets its month's full name, as in "march 7 2019"."""
    lower = text.lower()
    if _DIGIT.search(text) and _MAY_HOLD_A_DATE.search(lower):
        text = _SHORT_MONTH.sub(_full_month, text)
        text = _YEAR_FIRST.sub(_date_from_year_first, text)
        text = _YEAR_LAST.sub(_date_from_year_last, text)
    if _MAY_HOLD_A_TIME.search(lower):
        text = _CLOCK.sub(_time, text)
    return text


def _full_month(match: re.Match[str]) -> str:
    return f" {_BY_ABBREVIATION.get(match[0][:3].lower(), match[0])} "


def _date_from_year_first(match: re.Match[str]) -> str:
    month = int(match["month"])
    if not 1 <= month <= 12:
        return match[0]
    return f"{_MONTHS[month - 1]} {match['day']} {match['year']} "


def _date_from_year_last(match: re.Match[str]) -> str:
    """03/04/2025 may be in either order, and stays three numbers."""
    month, day = sorted([int(match["first"]), int(match["second"])])
    if 1 <= month <= 12 and (day > 12 or day == month):
        return f"{_MONTHS[month - 1]} {day} {match['year']}"
    return f"{match['first']} {match['second']} {match['year']}"


def _time(match: re.Match[str]) -> str:
    half = (match["half"] or "").lower()
    part = (match["part"] or match["lead"] or "").lower()
    is_time = half or match["part"] or match["oclock"] or match["offset"] or match["mark"] in (":", "h")
    hour = int(match["hour"]) if match["hour"].isdecimal() else int(SMALL_NUMBERS.get(match["hour"].lower(), 99))
    if not is_time or (hour > 24 and match["mark"] != ":"):
        return match[0]
    if hour <= 12 and (half or part):
        small_hours = part == "night" and hour % 12 < 5
        before_noon = half == "a" if half else part == "morning" or small_hours
        hour = hour % 12 + (0 if before_noon else 12)
    minutes = 60 * hour + int(match["minute"] or 0)
    if match["offset"]:
        minutes = (minutes + _MINUTES_FROM_THE_HOUR.get(match["offset"].lower(), 0)) % (24 * 60)
    clock = f"{minutes // 60:02}:{minutes % 60:02}"
    if match["second"] not in (None, "00"):
        clock += f":{match['second']}"
    return f" {clock} "
