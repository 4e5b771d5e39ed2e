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
# The two _MAY_HOLD patterns are quick tests, which spare most texts the slow ones.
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
    """A date such as 03/04/2025, whose day and month may be in either order, stays three numbers."""
    month, day = sorted([int(match["first"]), int(match["second"])])
    if 1 <= month <= 12 and (day > 12 or day == month):
        return f"{_MONTHS[month - 1]} {day} {match['year']}"
    return f"{match['first']} {match['second']} {match['year']}"


def _time(match: re.Match[str]) -> str:
    """A match of _CLOCK on the 24-hour clock, or as it is if it turns out to be no time."""
    has_time_words = any(match[name] for name in ("half", "part", "oclock", "offset"))
    if not has_time_words and match["mark"] not in (":", "h"):
        return match[0]
    hour = _written_hour(match["hour"])
    if hour > 24 and match["mark"] != ":":  # with a colon it may be a duration, such as "45:30"
        return match[0]

    hour = _hour_of_day(hour, half=match["half"], part_of_day=match["part"] or match["lead"])
    minutes = 60 * hour + int(match["minute"] or 0)
    if match["offset"]:
        minutes = (minutes + _MINUTES_FROM_THE_HOUR.get(match["offset"].lower(), 0)) % (24 * 60)
    clock = f"{minutes // 60:02}:{minutes % 60:02}"
    if match["second"] not in (None, "00"):
        clock += f":{match['second']}"
    return f" {clock} "


def _written_hour(hour: str) -> int:
    """The hour in "6" or "six". A pattern that ignores case also matches "ſix", which gets an impossible hour."""
    if hour.isdecimal():
        return int(hour)
    return int(SMALL_NUMBERS.get(hour.lower(), 99))


def _hour_of_day(hour: int, half: str | None, part_of_day: str | None) -> int:
    """The hour from 0 to 23, if the "a" or "p" of `half`, or else a part of the day, says which half it is in."""
    if hour > 12:
        return hour
    if half:
        is_before_noon = half.lower() == "a"
    elif part_of_day:
        in_small_hours = part_of_day.lower() == "night" and hour % 12 < 5
        is_before_noon = part_of_day.lower() == "morning" or in_small_hours
    else:
        return hour
    return hour % 12 if is_before_noon else hour % 12 + 12
