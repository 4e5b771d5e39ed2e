"""Read one timestamp. dateutil parses it, once the parts that it would misread in silence are spelt plainly."""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone, tzinfo

ORDERS = ("dmy", "mdy", "ymd")
NO_DATE = date(1904, 1, 1)  # stands in a time of day that has no date
_OTHER_DATE = date(1908, 3, 3)  # a text that leaves part of its date out reads differently on this one

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*(Z|[-+][\d:]+)?)?")
_DATE = re.compile(
    r"(?<![\d:.+/-])"
    r"(?:(?P<year>\d{4})[-/.:](?P<month>\d\d?)[-/.:](?P<day>\d\d?)"  # 2025-04-03, or 2025:04:03 as EXIF has it
    r"|(?P<first>\d\d?)(?P<mark>[/.-])(?P<middle>\d\d?)(?P=mark)(?P<last>\d{4}|\d\d)"  # 03/04/2025
    r"|(?P<before>\d\d?)[-/. ]?(?P<name>[A-Za-z]{3,9})\.?[-/. ]?"  # 03-Apr-25, though not the 14 of 3 Apr 14:05
    r"(?P<after>\d{4}|\d\d(?![:.]\d\d\b(?!.*[:.]\d))))"
    r"(?!\d)T?"
)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_DOTTED_TIME = re.compile(r"(?<![\d:.+-])(\d\d?)[.h](\d\d)(?:\.(\d\d))?(?!\d)")  # 14.59, 14.59.30 or 14h59
# dateutil reads CET+01:00 as POSIX does, one hour west. Beside an offset, a zone's name says nothing more.
_NAMED_OFFSET = re.compile(
    r"(?P<time>\d:\d\d[\d:.,]*(?:\s*[AP]M)?)\s*(?:[A-Z]{2,5})?\s*(?P<offset>[-+]\d[\d:]*)"
    r"(?:\s*(?:\(.*\)|\[.*\]|[A-Z/_]+$))?",
    re.IGNORECASE,
)
_ASK_FOR_ORDER = "Say which: --date-order dmy, mdy or ymd."


class AmbiguousError(Exception):
    """The text is a time, and an option must say which. The message follows the text."""


def evident_order(texts: Collection[str]) -> str | None:
    """The only order that fits a whole column, as 13/04/2025 shows for its neighbour 03/04/2025."""
    matches = (_DATE.search(text) for text in texts if not _ISO.fullmatch(text))
    dates = [match for match in matches if match]
    numeric = [match for match in dates if match["last"]]
    if numeric:
        return _order_of_numeric_dates(numeric)
    return _order_of_named_dates([match for match in dates if match["name"]])


def _order_of_numeric_dates(dates: list[re.Match[str]]) -> str | None:
    """A number above 12 is no month. Only dates that end in a whole year count, since 13/04/25 may start with one."""
    with_year = [match for match in dates if len(match["last"]) == 4]
    day_first = any(int(match["first"]) > 12 for match in with_year)
    month_first = any(int(match["middle"]) > 12 for match in with_year)
    if day_first == month_first:
        return None
    return "dmy" if day_first else "mdy"


def _order_of_named_dates(dates: list[re.Match[str]]) -> str | None:
    """03-Apr-25 is how spreadsheets write 3 April. But a column with more years than days may have its years first."""
    short = [match for match in dates if len(match["after"]) == 2]
    days = {match["before"] for match in short}
    years = {match["after"] for match in short}
    if short and (len(days) >= len(years) or max(years) > "31"):
        return "dmy"
    return None


def parse_timestamp(text: str, order: str | None) -> datetime:
    """The moment that `text` spells, with its date in `order` where that matters.

    A time of day alone falls on `NO_DATE`. Text that is no time raises ValueError.
    """
    if _ISO.fullmatch(text):
        return datetime.fromisoformat(text)
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("@", " ")
    day, rest = _split_off_date(text, order)
    rest = _with_plain_time(rest)
    if day is None:
        return _parse_whole(rest)
    plain = f"{day} {rest}".strip()
    if _ISO.fullmatch(plain):
        return datetime.fromisoformat(plain)
    return _parse(plain, day)


def _split_off_date(text: str, order: str | None) -> tuple[date | None, str]:
    """The date, if it has one of the forms of `_DATE`, and the rest of the text."""
    match = _DATE.search(text)
    if match is None:
        return None, text
    if match["year"]:
        day = date(int(match["year"]), int(match["month"]), int(match["day"]))
    elif match["last"]:
        day = _numeric_date((match["first"], match["middle"], match["last"]), order)
    elif match["name"][:3].lower() in _MONTHS:
        day = _named_date(match["before"], match["name"], match["after"], order)
    else:
        return None, text
    return day, f"{text[: match.start()]} {text[match.end() :]}"


def _with_plain_time(text: str) -> str:
    """The text with colons in its time of day, and no zone's name beside an offset."""
    text = _DOTTED_TIME.sub(lambda parts: ":".join(filter(None, parts.groups())), text)
    return _NAMED_OFFSET.sub(r"\g<time> \g<offset>", text).strip(" ,:-_")


def _parse_whole(text: str) -> datetime:
    """A text whose date has some other form, or a time of day. dateutil would fill in a partial date in silence."""
    with suppress(ValueError):
        return datetime.fromisoformat(text)  # its rarer forms, such as 20250403T140500
    moment = _parse(text, NO_DATE)
    other = _parse(text, _OTHER_DATE)
    has_whole_date = moment == other
    is_time_of_day = moment.date() == NO_DATE and other.date() == _OTHER_DATE and ":" in text
    if not (has_whole_date or is_time_of_day):
        raise ValueError("part of the date is missing")
    return moment


def _named_date(before: str, name: str, after: str, order: str | None) -> date:
    """A date such as 03-Apr-25, from its month's name and the numbers on either side."""
    month = _MONTHS.index(name[:3].lower()) + 1
    parts = before, str(month), after
    if len(after) == 4:
        return _in_order(parts, "dmy")
    if order is None:
        raise AmbiguousError(f"could have its day or its year first. {_ASK_FOR_ORDER}")
    return _in_order(parts, "ymd" if order == "ymd" else "dmy")


def _numeric_date(parts: tuple[str, str, str], order: str | None) -> date:
    """A date such as 03/04/2025. Left to itself, dateutil would swap a day and a month that do not fit the order."""
    readings = {}
    for possible_order in ORDERS:
        with suppress(ValueError):
            readings[possible_order] = _in_order(parts, possible_order)
    if not readings:
        raise ValueError("there is no such day")
    if order is None:
        days = set(readings.values())
        if len(days) > 1 or parts[0].lstrip("0") != parts[1].lstrip("0"):  # 04/04/2025 needs no order
            raise AmbiguousError(f"could have its day or its month first. {_ASK_FOR_ORDER}")
        return days.pop()
    if order not in readings:
        raise AmbiguousError(f"is not a {order} date. Say how the dates are written: --date-order dmy, mdy or ymd.")
    return readings[order]


def _in_order(parts: tuple[str, str, str], order: str) -> date:
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    form = "%Y %m %d" if len(year) > 2 else "%y %m %d"
    return datetime.strptime(f"{year} {month} {day}", form).date()


def _parse(text: str, day: date) -> datetime:
    """dateutil's reading, with `day` for whatever part of the date the text leaves out."""
    from dateutil import parser

    return parser.parse(text, default=datetime.combine(day, time()), tzinfos=_zone)


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name:
        raise AmbiguousError(
            f"has the zone {name}, which names several. Write its offset, as in -05:00, "
            f'or give its form and its place, as in --time-format "%Y-%m-%d %H:%M {name}" --timezone Asia/Kolkata.'
        )
    return None
