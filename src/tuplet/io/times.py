"""Read a column of times: numbers, or timestamps however they are spelt."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cached_property
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tuplet.errors import InputError

ORDERS = ("dmy", "mdy", "ymd")
NUMBER, LOCAL, ZONED, CLOCK = "a number", "a timestamp with no zone", "a timestamp with a zone", "a time with no date"

_NUMERAL = re.compile(r"[-+]?\d+(\.\d+)?([eE][-+]?\d\d?)?")
_ALL_DIGITS = re.compile(r"(?<![\d:.+/-])(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)(?!\d)")  # 03/04/2025
_DAYS = datetime(2000, 1, 1), datetime(2004, 3, 3)  # a text that leaves part of its date out reads differently on each


@dataclass
class Times:
    """Reads columns that must be comparable. `order` settles 03/04/2025, and `zone` is that of times with none."""

    order: str | None = None
    zone: str | None = None
    kinds: dict[str, str] = field(default_factory=dict)  # an example of each kind met

    def read(self, texts: Sequence[str], places: Sequence[str]) -> list[float | None]:
        """Numbers, or seconds; None for a blank. `places` say where each text stands."""
        if self.order not in (None, *ORDERS):
            raise InputError(f"The date order is {self.order!r}. Choose from {', '.join(ORDERS)}.")
        order = self.order or _evident_order(texts)
        known: dict[str, float | None] = {"": None}
        for text, place in zip(texts, places, strict=True):
            if text not in known:
                try:
                    kind, known[text] = self._time(text, order)
                except InputError as error:
                    raise InputError(f"{place}: {text!r} {error}") from None
                except (ValueError, OverflowError):
                    wanted = "a timestamp such as 2025-04-03 14:05:00" + (f", or a {order} date" if order else "")
                    raise InputError(f"{place}: {text!r} is neither a number nor {wanted}.") from None
                self.kinds.setdefault(kind, f"{place}: {text!r}")
        if len(self.kinds) > 1:
            lines = ["The times cannot be compared.", *(f"{where} is {kind}." for kind, where in self.kinds.items())]
            hint = ["Name the missing zone, as in --timezone Europe/Paris."] * (self.kinds.keys() == {LOCAL, ZONED})
            raise InputError("\n".join(lines + hint))
        return [known[text] for text in texts]

    @cached_property
    def _zone(self) -> tzinfo | None:
        try:
            return ZoneInfo(self.zone) if self.zone else None
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InputError(f"cannot be placed in {self.zone!r}. Name a zone such as Europe/Paris or UTC.") from None

    def _time(self, text: str, order: str | None) -> tuple[str, float]:
        if _NUMERAL.fullmatch(text):
            return NUMBER, float(text)
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment, other = (_parse(_year_first(text, order), day) for day in _DAYS)
            if (moment.date(), other.date()) == tuple(day.date() for day in _DAYS) and ":" in text:
                return CLOCK, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            if moment != other:
                raise InputError("is not a whole date. Give the day, the month and the year.") from None
        zone = moment.tzinfo or self._zone
        return ZONED if zone else LOCAL, moment.replace(tzinfo=zone or UTC).timestamp()


def _evident_order(texts: Sequence[str]) -> str | None:
    """The only order that fits a whole column, as 13/04/2025 shows for its neighbour 03/04/2025."""
    dates = [(int(m[1]), int(m[3])) for m in map(_ALL_DIGITS.search, set(texts)) if m and len(m[4]) == 4]
    day_first, month_first = (any(date[place] > 12 for date in dates) for place in (0, 1))
    return None if day_first == month_first else "dmy" if day_first else "mdy"


def _year_first(text: str, order: str | None) -> str:
    """Left to itself, dateutil would swap a day and a month that do not fit the order, in silence."""
    if not (match := _ALL_DIGITS.search(text)):
        return re.sub(r"^(\d{4}):(\d\d):(\d\d)", r"\1-\2-\3", text)  # as EXIF writes it
    if order is None and (int(match[1]) != int(match[3]) or len(match[4]) < 4):
        raise InputError("could have its day or its month first. Say which: --date-order dmy, mdy or ymd.")
    parts = dict(zip(order or "dmy", match.group(1, 3, 4), strict=True))
    date = datetime.strptime(" ".join(map(parts.__getitem__, "ymd")), f"%{'Y' if len(parts['y']) > 2 else 'y'} %m %d")
    return f"{text[: match.start()]}{date:%Y-%m-%d}{text[match.end() :]}"


def _parse(text: str, day: datetime) -> datetime:
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> tzinfo | None:
        if name and offset is None:
            raise InputError(f"has the zone {name}, which names several. Write its offset, as in -05:00.")
        return None if offset is None else timezone(timedelta(seconds=offset))

    # dateutil reads GMT+2 as POSIX does, two hours west.
    return parser.parse(re.sub(r"(?:GMT|UTC)(?=[-+])", "", text), default=day, tzinfos=zone)
