"""Find the records whose times fall in a window round each text's."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import frexp
from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import Floats, Ints
from tuplet.errors import InputError
from tuplet.io.cells import without_midnight
from tuplet.io.table import Table
from tuplet.io.times import DAY, Column, Kind, TimeReader, Times
from tuplet.progress import Progress

_SECONDS = {"ms": 1e-3, "s": 1, "m": 60, "min": 60, "h": 3600, "d": DAY, "w": 7 * DAY}
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]*)")
_CLOCK = re.compile(r"\d\d?[:.h]\d\d(:\d\d([.,]\d+)?)?\s*([AP]M)?\s*(Z|[-+]\d\d:?\d\d)?", re.IGNORECASE)
_TIME_OF_DAY = re.compile(r"\d:\d\d|\s\d\d?[.h]\d\d|^\d{9}")  # within a timestamp, or as Unix time


class Span(NamedTuple):
    start: float
    end: float
    row: int


class Spans:
    """Finds the spans that overlap a window. Those of about one length are kept together, sorted by start."""

    def __init__(self, spans: Iterable[Span], number: int) -> None:
        self.number = number  # of their key
        by_length: dict[float, list[Span]] = defaultdict(list)
        for span in sorted(spans):
            longest = 2.0 ** frexp(span.end - span.start)[1] if span.end > span.start else 0
            by_length[longest].append(span)
        self._by_length = {longest: np.array(alike, dtype=float).T.copy() for longest, alike in by_length.items()}

    def overlapping(self, first: float, last: float) -> Floats:
        """Their starts, ends and rows, as three rows."""
        parts = []
        for longest, spans in self._by_length.items():
            near = spans[:, spans[0].searchsorted(first - longest) : spans[0].searchsorted(last, side="right")]
            parts.append(near[:, near[1] >= first] if longest else near)
        return parts[0] if len(parts) == 1 else np.hstack(parts)


@dataclass(frozen=True, slots=True)
class Window:
    """A text's candidates: the records of its key that overlap the time round it. Equal windows have equal rows."""

    spans: Spans
    written: float
    before: float
    after: float
    wraps: bool  # whether these are times of day, and run past midnight

    @property
    def order(self) -> tuple[int, float]:
        return self.spans.number, self.written

    def __len__(self) -> int:
        return len(self.rows()) if self.wraps else self._round(self.written).shape[1]

    def rows(self) -> Ints:
        """Nearest first."""
        moments = (self.written, self.written - DAY, self.written + DAY) if self.wraps else (self.written,)
        all_rows, all_distances = [], []
        for now in moments:
            starts, ends, rows = self._round(now)
            all_rows.append(rows.astype(np.int64))
            all_distances.append(np.maximum(starts - now, now - ends).clip(0))
        rows = np.concatenate(all_rows)
        rows = rows[np.argsort(np.concatenate(all_distances), kind="stable")]
        return rows[np.sort(np.unique(rows, return_index=True)[1])] if self.wraps else rows

    def _round(self, now: float) -> Floats:
        slack = abs(now) * 4e-16  # keeps a record on the window's edge, where 0.3 − 0.1 is not quite 0.2
        return self.spans.overlapping(now - self.before - slack, now + self.after + slack)


@dataclass
class Windows:
    """When each text was written and each record happened. None is for a row with no time."""

    texts: Sequence[float | None]
    records: Sequence[Span | None]
    before: float = 0
    after: float = 0
    wraps: bool = False  # whether these are times of day, and run past midnight
    columns: Sequence[str] = ()  # the keys of the records' columns that were read

    @classmethod
    def timeless(cls, texts: Table, records: Table) -> "Windows":
        """Every record is in every text's window."""
        return cls([0.0] * len(texts.rows), [Span(0, 0, row) for row in range(len(records.rows))])

    def window(self, text: int, spans: Spans | None) -> Window | None:
        """A text's, among the spans of its key. None if it has no time, or its key no record."""
        written = self.texts[text]
        if written is None or spans is None:
            return None
        return Window(spans, written, self.before, self.after, self.wraps)


def read_windows(
    texts: Table,
    records: Table,
    names: tuple[str, str],
    start: str | None,
    window: tuple[str | float, str | float],
    reader: TimeReader,
    progress: Progress,
) -> Windows:
    """`names` are the two tables' time columns, and `window` is how long before a text, and after it."""
    in_seconds = any(str(duration).strip()[-1:].isalpha() for duration in window)
    sources = [_TimeColumn.named(texts, names[0], "--time"), _TimeColumn.named(records, names[1], "--time")]
    if start:
        sources.append(_TimeColumn.named(records, start, "--start"))
    if in_seconds:
        sources = _with_dates_and_times_together(sources)
    columns = [source.column() for source in sources]
    times = reader.read(columns, in_seconds)
    for column, values in zip(columns, times.columns, strict=True):
        for line, text, value in zip(column.lines, column.texts, values, strict=True):
            if text and value is None:
                progress.skip(f"{column.source}, line {line}", f"{text!r} is not a time, so the row matches nothing.")
    return Windows(
        texts=times.columns[0],
        records=_spans(records, times, progress),
        before=_duration(window[0], "--before", times),
        after=_duration(window[1], "--after", times),
        wraps=times.kind is Kind.CLOCK and _passes_midnight(times),
        columns=[key for source in sources[1:] for key in source.keys],
    )


@dataclass
class _TimeColumn:
    """One column, or a column of dates and one of times of day."""

    table: Table
    keys: list[str]

    @classmethod
    def named(cls, table: Table, name: str, flag: str) -> "_TimeColumn":
        parts = [name] if table.has(name) else name.split("+")
        return cls(table, [table.key([part], flag) for part in parts])

    def column(self) -> Column:
        texts = self.table.texts(self.keys[0])
        for key in self.keys[1:]:
            pairs = zip(texts, self.table.texts(key), strict=True)
            texts = [f"{without_midnight(day)} {time}" if day and time else "" for day, time in pairs]
        return Column(self.table.source, [row.line for row in self.table.rows], texts)

    def _sample(self) -> list[str]:
        return [text for text in self.table.texts(self.keys[-1]) if text][:100]

    def is_clock(self) -> bool:
        """Whether it has times of day, and no dates."""
        sample = self._sample()
        return len(self.keys) == 1 and 2 * sum(bool(_CLOCK.fullmatch(text)) for text in sample) > len(sample)

    def has_time_of_day(self) -> bool:
        return self.is_clock() or any(_TIME_OF_DAY.search(without_midnight(text)) for text in self._sample())

    def with_date(self) -> "_TimeColumn":
        """Times of day in start_time, with the dates in start_date or in date."""
        for key in (self.keys[0].replace("time", "date"), "date"):
            if key != self.keys[0] and self.table.has(key) and self.is_clock():
                return _TimeColumn(self.table, [key, self.keys[0]])
        return self

    def with_time(self) -> "_TimeColumn":
        """Dates in start_date, with the times of day in start_time."""
        key = self.keys[0].replace("date", "time")
        if self.table.has(key) and _TimeColumn(self.table, [key]).is_clock() and not self.has_time_of_day():
            return _TimeColumn(self.table, [self.keys[0], key])
        return self


def _with_dates_and_times_together(sources: list[_TimeColumn]) -> list[_TimeColumn]:
    """Add the neighbouring column, wherever the other table has something to compare it with."""
    dated = [source.with_date() for source in sources]
    if not any(source.is_clock() for source in dated):
        sources = dated
    if any(source.has_time_of_day() for source in sources):
        sources = [source.with_time() for source in sources]
    return sources


def _spans(records: Table, times: Times, progress: Progress) -> list[Span | None]:
    spans: list[Span | None] = []
    for row, (end, start) in enumerate(zip(times.columns[1], times.columns[-1], strict=True)):
        if end is None:
            spans.append(None)
        elif start is None or start <= end:
            spans.append(Span(end if start is None else start, end, row))
        elif times.kind is Kind.CLOCK:  # it began the evening before
            spans.append(Span(start - DAY, end, row))
        else:
            spans.append(None)
            progress.skip(records.place(row), "the record starts after its time, so it matches nothing.")
    return spans


def _passes_midnight(times: Times) -> bool:
    """Times of day stay within one day if the night is their longest quiet stretch."""
    moments = sorted({value for column in times.columns for value in column if value is not None})
    night = moments[0] + DAY - moments[-1]
    return any(later - earlier > night for earlier, later in pairwise(moments))


def _duration(given: str | float, flag: str, times: Times) -> float:
    if match := _DURATION.fullmatch(str(given).strip()):
        amount, unit = float(match[1]), match[2]
        if unit in _SECONDS and times.kind is not Kind.NUMBER:
            return amount * _SECONDS[unit]
        if not unit and (times.bare_unit or not amount):
            return amount * (times.bare_unit or 0)
    if times.kind is Kind.NUMBER:
        raise InputError(
            f"{flag} is {given}. The times are numbers, so it needs a plain number, as in {flag} 5.\n"
            'If they are timestamps, give their form, as in --time-format "%d%m%Y".'
        )
    raise InputError(
        f"{flag} is {given}. The times are timestamps, so it needs a unit ({', '.join(_SECONDS)}), as in {flag} 2h."
    )
