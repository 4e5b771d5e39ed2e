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
    dates = [match for text in texts if not _ISO.fullmatch(text) and (match := _DATE.search(text))]
    numeric = [match for match in dates if match["last"] and len(match["last"]) == 4]
    day_first = any(int(match["first"]) > 12 for match in numeric)
    month_first = any(int(match["middle"]) > 12 for match in numeric)
    if day_first != month_first:
        return "dmy" if day_first else "mdy"
    # 03-Apr-25 is how spreadsheets write 3 April. A column with more years than days may have its years first.
    named = [match for match in dates if match["name"] and len(match["after"]) == 2]
    days, years = {match["before"] for match in named}, {match["after"] for match in named}
    if named and not any(match["last"] for match in dates) and (len(days) >= len(years) or max(years) > "31"):
        return "dmy"
    return None


def parse_timestamp(text: str, order: str | None) -> datetime:
    """A time of day alone falls on `NO_DATE`. Text that is no time raises ValueError."""
    if _ISO.fullmatch(text):
        return datetime.fromisoformat(text)
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("@", " ")
    day = None
    if (match := _DATE.search(text)) and (day := _date(match, order)):
        text = f"{text[: match.start()]} {text[match.end() :]}"
    text = _DOTTED_TIME.sub(lambda parts: ":".join(filter(None, parts.groups())), text)
    text = _NAMED_OFFSET.sub(r"\g<time> \g<offset>", text).strip(" ,:-_")
    if day:
        plain = f"{day} {text}".strip()
        return datetime.fromisoformat(plain) if _ISO.fullmatch(plain) else _parse(plain, day)
    with suppress(ValueError):
        return datetime.fromisoformat(text)  # its rarer forms, such as 20250403T140500
    moment, other = _parse(text, NO_DATE), _parse(text, _OTHER_DATE)
    has_no_date = (moment.date(), other.date()) == (NO_DATE, _OTHER_DATE)
    if moment != other and not (has_no_date and ":" in text):
        raise ValueError("part of the date is missing")
    return moment


def _date(match: re.Match[str], order: str | None) -> date | None:
    """Left to itself, dateutil would swap a day and a month that do not fit the order."""
    if match["year"]:
        return date(int(match["year"]), int(match["month"]), int(match["day"]))
    if match["name"]:
        if (name := match["name"][:3].lower()) not in _MONTHS:
            return None
        parts = match["before"], str(_MONTHS.index(name) + 1), match["after"]
        if len(match["after"]) == 4:
            return _in_order(parts, "dmy")
        if order is None:
            raise AmbiguousError(f"could have its day or its year first. {_ASK_FOR_ORDER}")
        return _in_order(parts, "ymd" if order == "ymd" else "dmy")
    parts = match["first"], match["middle"], match["last"]
    readings = {}
    for candidate in ORDERS:
        with suppress(ValueError):
            readings[candidate] = _in_order(parts, candidate)
    if not readings:
        raise ValueError("there is no such day")
    if order is None:
        if len(set(readings.values())) > 1 or parts[0].lstrip("0") != parts[1].lstrip("0"):
            raise AmbiguousError(f"could have its day or its month first. {_ASK_FOR_ORDER}")
        return next(iter(readings.values()))
    if order not in readings:
        raise AmbiguousError(f"is not a {order} date. Say how the dates are written: --date-order dmy, mdy or ymd.")
    return readings[order]


def _in_order(parts: tuple[str, str, str], order: str) -> date:
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    return datetime.strptime(f"{year} {month} {day}", "%Y %m %d" if len(year) > 2 else "%y %m %d").date()


def _parse(text: str, day: date) -> datetime:
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> tzinfo | None:
        if name and offset is None:
            raise AmbiguousError(
                f"has the zone {name}, which names several. Write its offset, as in -05:00, "
                f'or give its form and its place, as in --time-format "%Y-%m-%d %H:%M {name}" --timezone Asia/Kolkata.'
            )
        return None if offset is None else timezone(timedelta(seconds=offset))

    return parser.parse(text, default=datetime.combine(day, time()), tzinfos=zone)
