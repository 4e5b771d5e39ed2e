"""Read columns of times onto one scale: numbers, or timestamps however they are spelt.

Each distinct text of a column is read once. Whether a number such as 20250403 or 1743689100 is a moment depends on the
other times, so numbers are settled afterwards. In the end, all the columns must hold one `Kind` of time.
"""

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
# By its number of digits, a compact date's format, and the seconds that its last digit counts.
_COMPACT_FORMS = {8: ("%Y%m%d", DAY), 12: ("%Y%m%d%H%M", 60), 14: ("%Y%m%d%H%M%S", 1)}
_DATE_DIRECTIVE = re.compile(r"%[dejxcuw]")  # of a strptime format that has a day
_UNIX_YEARS = (1e8, 1e10)  # 1973 to 2286, in seconds
_SERIAL_YEARS = (20_000, 80_000)  # 1954 to 2119, in a spreadsheet's days
_SERIAL_START = datetime(1899, 12, 30)


class Kind(Enum):
    NUMBER = "a number"
    LOCAL = "a timestamp with no zone"
    ZONED = "a timestamp with a zone"
    CLOCK = "a time with no date"


_DATED = {Kind.LOCAL, Kind.ZONED}


class CompactDate(NamedTuple):
    """A date without separators, such as 20250403."""

    moment: datetime
    unit: float  # the seconds that its last digit counts


class Time(NamedTuple):
    kind: Kind
    value: float  # in seconds, unless it is a number
    compact: CompactDate | None = None  # the date that a number may spell


TimesByText = dict[str, Time]  # those of one column. A text that is no time is left out.


class Column(NamedTuple):
    source: str  # the table's name, for messages
    lines: Sequence[int]
    texts: Sequence[str]

    def place(self, text: str) -> str:
        """Where `text` first stands, for a message."""
        return f"{self.source}, line {self.lines[self.texts.index(text)]}: {text!r}"


@dataclass
class Times:
    """Columns of times of one kind, which can be compared."""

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
        """The times of all the `columns`, on one scale.

        Numbers stand for moments if they are beside timestamps, if they are all compact dates, or if the caller
        needs them `in_seconds`.
        """
        by_column = [self._read_texts(column) for column in columns]
        beside_dates = any(_commonest_kind(times) in _DATED for times in by_column)
        compact_unit = _compact_unit(by_column)
        if beside_dates or in_seconds or compact_unit:
            by_column = [self._numbers_as_moments(times, beside_dates) for times in by_column]
        by_column = [_without_strays(times) for times in by_column]
        kind = _shared_kind(columns, by_column)
        values = [_values(column, times) for column, times in zip(columns, by_column, strict=True)]
        return Times(kind, values, bare_unit=1 if kind is Kind.NUMBER else compact_unit)

    def _read_texts(self, column: Column) -> TimesByText:
        """The time of each text that is one. A few other texts cost only their own rows, and many are an error."""
        texts = dict.fromkeys(filter(None, column.texts))
        order = self.order or evident_order(texts)
        times = {}
        unread = []
        for text in texts:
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
                return self._on_scale(_parse_with_format(text, form))
        if _NUMERAL.fullmatch(text):
            return Time(Kind.NUMBER, float(text), _compact_date(text))
        return self._on_scale(parse_timestamp(text, order))

    def _on_scale(self, moment: datetime) -> Time:
        """A moment as seconds since 1970, or a time of day as seconds since midnight. With no zone, UTC stands in."""
        if moment.date() == NO_DATE:
            return Time(Kind.CLOCK, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() % DAY)
        zone = moment.tzinfo or self._zone
        if zone is None:
            return Time(Kind.LOCAL, moment.replace(tzinfo=UTC).timestamp())
        return Time(Kind.ZONED, moment.replace(tzinfo=zone).timestamp())

    def _numbers_as_moments(self, times: TimesByText, beside_dates: bool) -> TimesByText:
        return {text: self._as_moment(time, beside_dates) for text, time in times.items()}

    def _as_moment(self, time: Time, beside_dates: bool) -> Time:
        """A number as a compact date, as Unix time, or as a spreadsheet's count of days. Any other time stays."""
        if time.kind is not Kind.NUMBER:
            return time
        if time.compact:
            return self._on_scale(time.compact.moment)
        for per_second in (1, 1e3, 1e6, 1e9):
            seconds = time.value / per_second
            if _UNIX_YEARS[0] <= seconds < _UNIX_YEARS[1]:
                return Time(Kind.ZONED, seconds)
        if beside_dates and _SERIAL_YEARS[0] <= time.value < _SERIAL_YEARS[1]:
            return self._on_scale(_SERIAL_START + timedelta(seconds=round(time.value * DAY)))
        return time


def _parse_with_format(text: str, form: str) -> datetime:
    """As `strptime`, but a time of day alone falls on `NO_DATE`."""
    moment = datetime.strptime(text, form)
    if _DATE_DIRECTIVE.search(form):
        return moment
    return datetime.combine(NO_DATE, moment.timetz())


def _compact_date(text: str) -> CompactDate | None:
    match = _COMPACT.fullmatch(text)
    if not match:
        return None
    digits = match[1]
    form, unit = _COMPACT_FORMS[len(digits)]
    try:
        return CompactDate(datetime.strptime(digits, form), unit)
    except ValueError:
        return None


def _compact_unit(by_column: Sequence[TimesByText]) -> float | None:
    """If every time is a compact date, all of one form, the seconds that their last digit counts."""
    units = set()
    for times in by_column:
        for time in times.values():
            if time.compact is None:
                return None
            units.add(time.compact.unit)
    return units.pop() if len(units) == 1 else None


def _values(column: Column, times: TimesByText) -> list[float | None]:
    return [times[text].value if text in times else None for text in column.texts]


def _commonest_kind(times: TimesByText) -> Kind | None:
    """The kind of more than half of a column, where timestamps with and without a zone count as one."""
    counts = Counter(Kind.LOCAL if time.kind in _DATED else time.kind for time in times.values())
    for kind, count in counts.items():
        if 2 * count > len(times):
            return kind
    return None


def _without_strays(times: TimesByText) -> TimesByText:
    """Only the times of the column's commonest kind, if it has one. A lone 0 among timestamps is no time."""
    kind = _commonest_kind(times)
    if kind is None:
        return times
    kinds = _DATED if kind in _DATED else {kind}
    return {text: time for text, time in times.items() if time.kind in kinds}


def _shared_kind(columns: Sequence[Column], by_column: Sequence[TimesByText]) -> Kind:
    """The one kind of all the times. If there are several, the error gives an example of each."""
    examples: dict[Kind, str] = {}
    for column, times in zip(columns, by_column, strict=True):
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
