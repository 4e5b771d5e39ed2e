"""Read columns of times onto one scale: numbers, or timestamps however they are spelt."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from enum import Enum
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tuplet.errors import InputError
from tuplet.io.timestamps import NO_DATE, ORDERS, AmbiguousError, evident_order, parse_timestamp

DAY = 86_400  # seconds

_NUMERAL = re.compile(r"[-+]?\d+(\.\d+)?([eE][-+]?\d\d?)?")
_COMPACT = re.compile(r"((?:19|20)\d{6}(?:\d{4}|\d{6})?)(?:\.0+)?")  # 20250403, or with 1405 or 140500 after it
_COMPACT_FORMS = {8: ("%Y%m%d", DAY), 12: ("%Y%m%d%H%M", 60), 14: ("%Y%m%d%H%M%S", 1)}  # and the last digit's seconds
_UNIX_YEARS = (1e8, 1e10)  # 1973 to 2286, in seconds
_SERIAL_YEARS = (20_000, 80_000)  # 1954 to 2119, in a spreadsheet's days
_SERIAL_START = datetime(1899, 12, 30)


class Kind(Enum):
    NUMBER = "a number"
    LOCAL = "a timestamp with no zone"
    ZONED = "a timestamp with a zone"
    CLOCK = "a time with no date"


_DATED = {Kind.LOCAL, Kind.ZONED}


class Time(NamedTuple):
    kind: Kind
    value: float  # in seconds, unless it is a number


class Column(NamedTuple):
    source: str  # the table's name, for messages
    lines: Sequence[int]
    texts: Sequence[str]

    def place(self, text: str) -> str:
        return f"{self.source}, line {self.lines[self.texts.index(text)]}: {text!r}"


@dataclass
class Times:
    """Columns that can be compared."""

    kind: Kind
    columns: list[list[float | None]]  # None for a cell that is blank, or is no time
    bare_unit: float | None  # what a duration of 1, with no unit, means, where it means something


@dataclass
class TimeReader:
    """`order` settles 03/04/2025, `zone` is that of times with none, and `formats` are tried first, by strptime."""

    order: str | None = None
    zone: str | None = None
    formats: Sequence[str] = ()
    _zone: tzinfo | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        if self.order not in (None, *ORDERS):
            raise InputError(f"The date order is {self.order!r}. Choose from {', '.join(ORDERS)}.")
        try:
            self._zone = ZoneInfo(self.zone) if self.zone else None
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InputError(f"There is no zone {self.zone!r}. Name one such as Europe/Paris or UTC.") from None

    def read(self, columns: Sequence[Column], in_seconds: bool = False) -> Times:
        """Numbers stand for moments if they are beside timestamps, or if the caller needs them `in_seconds`."""
        found = [self._read_texts(column) for column in columns]
        beside_dates = any(_commonest_kind(times) in _DATED for times in found)
        bare_unit = _compact_unit(found)
        if beside_dates or in_seconds or bare_unit:
            found = [self._numbers_as_moments(times, beside_dates) for times in found]
        found = [_without_strays(times) for times in found]
        kind = _shared_kind(columns, found)
        values = [
            [times[text].value if text in times else None for text in column.texts]
            for column, times in zip(columns, found, strict=True)
        ]
        return Times(kind, values, 1 if kind is Kind.NUMBER else bare_unit)

    def _read_texts(self, column: Column) -> dict[str, Time]:
        """The time of each text that is one. A few others cost only their own rows."""
        counts = Counter(filter(None, column.texts))
        order = self.order or evident_order(counts)
        times, unread = {}, []
        for text in counts:
            try:
                times[text] = self._time(text, order)
            except AmbiguousError as error:
                raise InputError(f"{column.place(text)} {error}") from None
            except (ValueError, OverflowError):
                unread.append(text)
        misspelt = [text for text in unread if any(map(str.isdigit, text))]
        if unread and (not times or len(misspelt) > len(times)):
            raise InputError(
                f"{column.place((misspelt or unread)[0])} is neither a number nor a timestamp with a whole date.\n"
                'Give its form, as in --time-format "%d/%m/%Y %H:%M".'
            )
        return times

    def _time(self, text: str, order: str | None) -> Time:
        for form in self.formats:
            with suppress(ValueError, re.error):
                moment = datetime.strptime(text, form)
                dated = re.search(r"%[dejxcuw]", form)
                return self._placed(moment if dated else datetime.combine(NO_DATE, moment.timetz()))
        if _NUMERAL.fullmatch(text):
            return Time(Kind.NUMBER, float(text))
        return self._placed(parse_timestamp(text, order))

    def _placed(self, moment: datetime) -> Time:
        if moment.date() == NO_DATE:
            return Time(Kind.CLOCK, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() % DAY)
        zone = moment.tzinfo or self._zone
        return Time(Kind.ZONED if zone else Kind.LOCAL, moment.replace(tzinfo=zone or UTC).timestamp())

    def _numbers_as_moments(self, times: dict[str, Time], beside_dates: bool) -> dict[str, Time]:
        return {
            text: self._moment(text, time, beside_dates) if time.kind is Kind.NUMBER else time
            for text, time in times.items()
        }

    def _moment(self, text: str, number: Time, beside_dates: bool) -> Time:
        """A date without separators, Unix time, or a spreadsheet's count of days. Any other stays a number."""
        if compact := _compact_date(text):
            return self._placed(compact[0])
        for per_second in (1, 1e3, 1e6, 1e9):
            if _UNIX_YEARS[0] <= number.value / per_second < _UNIX_YEARS[1]:
                return Time(Kind.ZONED, number.value / per_second)
        if beside_dates and _SERIAL_YEARS[0] <= number.value < _SERIAL_YEARS[1]:
            return self._placed(_SERIAL_START + timedelta(seconds=round(number.value * DAY)))
        return number


def _compact_date(text: str) -> tuple[datetime, float] | None:
    """The moment, and the seconds that its last digit counts."""
    if match := _COMPACT.fullmatch(text):
        form, unit = _COMPACT_FORMS[len(match[1])]
        with suppress(ValueError):
            return datetime.strptime(match[1], form), unit
    return None


def _compact_unit(columns: Sequence[dict[str, Time]]) -> float | None:
    """If every time is a date without separators, all of one form, the seconds that their last digit counts."""
    units = set()
    for times in columns:
        for text, time in times.items():
            if time.kind is not Kind.NUMBER or not (compact := _compact_date(text)):
                return None
            units.add(compact[1])
    return units.pop() if len(units) == 1 else None


def _commonest_kind(times: dict[str, Time]) -> Kind | None:
    """The kind of more than half of a column, where timestamps with and without a zone count as one."""
    counts = Counter(Kind.LOCAL if time.kind in _DATED else time.kind for time in times.values())
    return next((kind for kind, count in counts.items() if 2 * count > len(times)), None)


def _without_strays(times: dict[str, Time]) -> dict[str, Time]:
    """A lone 0 among timestamps is no time."""
    if (kind := _commonest_kind(times)) is None:
        return times
    kinds = _DATED if kind in _DATED else {kind}
    return {text: time for text, time in times.items() if time.kind in kinds}


def _shared_kind(columns: Sequence[Column], found: Sequence[dict[str, Time]]) -> Kind:
    examples: dict[Kind, str] = {}
    for column, times in zip(columns, found, strict=True):
        for text, time in times.items():
            if time.kind not in examples:
                examples[time.kind] = f"{column.place(text)} is {time.kind.value}."
    if len(examples) <= 1:
        return next(iter(examples), Kind.NUMBER)
    if examples.keys() == _DATED:
        advice = "Name the missing zone, as in --timezone Europe/Paris."
    elif Kind.CLOCK in examples:
        advice = "If its date is in another column, name both, as in --time Date+Time."
    else:
        advice = 'If the number is a timestamp, give its form, as in --time-format "%d%m%Y".'
    raise InputError("\n".join(["The times cannot be compared.", *examples.values(), advice]))
