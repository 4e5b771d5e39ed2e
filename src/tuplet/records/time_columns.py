"""Read the time columns of a table of texts and a table of records, and the width of the window, on one scale."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from typing import TypeAlias

from tuplet.errors import InputError
from tuplet.io.cells import without_midnight
from tuplet.io.table import Table
from tuplet.io.times import DAY, Column, Kind, TimeReader, Times
from tuplet.progress import Progress
from tuplet.records.windows import EMPTY_WINDOW, Span, SpanIndex, Window

Duration: TypeAlias = str | float | timedelta  # such as "30m", or a plain number where the times are numbers

_UNIT_SECONDS = {"ms": 1e-3, "s": 1, "m": 60, "min": 60, "h": 3600, "d": DAY, "w": 7 * DAY}
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]*)")
_CLOCK = re.compile(r"\d\d?[:.h]\d\d(:\d\d([.,]\d+)?)?\s*([AP]M)?\s*(Z|[-+]\d\d:?\d\d)?", re.IGNORECASE)
_TIME_OF_DAY = re.compile(r"\d:\d\d|\s\d\d?[.h]\d\d|^\d{9}")  # within a timestamp, or as Unix time
_SAMPLE = 100  # cells, which are enough to tell what a column holds


@dataclass
class Timeline:
    """When each text was written and each record happened, and how wide a text's window is."""

    text_times: Sequence[float | None]  # None for a row with no time
    record_spans: Sequence[Span | None]
    before: float = 0
    after: float = 0
    wraps: bool = False  # whether these are times of day that run past midnight
    record_columns: Sequence[str] = ()  # the keys of the records' columns that were read

    @classmethod
    def timeless(cls, texts: Table, records: Table) -> "Timeline":
        """A timeline on which everything happens at once, so that every record is in every text's window."""
        return cls([0.0] * len(texts.rows), [Span(0, 0, row) for row in range(len(records.rows))])

    def window(self, text_row: int, index: SpanIndex | None) -> Window:
        """A text's window on the records of its key. It is empty if the text has no time, or the key no records."""
        time = self.text_times[text_row]
        if time is None or index is None:
            return EMPTY_WINDOW
        return Window(index, time, self.before, self.after, self.wraps)


def read_timeline(
    texts: Table,
    records: Table,
    *,
    text_time: str,
    record_time: str,
    record_start: str | None,
    before: Duration,
    after: Duration,
    reader: TimeReader,
    progress: Progress,
) -> Timeline:
    """Read the columns with these names. A cell that is not a time goes to `progress.skip`."""
    before_text, after_text = _duration_text(before), _duration_text(after)
    has_unit = any(duration.strip()[-1:].isalpha() for duration in (before_text, after_text))

    # Their order is kept throughout: the texts' times, the records' times, and the records' starts if there are any.
    sources = [_TimeColumn.named(texts, text_time, "--time"), _TimeColumn.named(records, record_time, "--time")]
    if record_start:
        sources.append(_TimeColumn.named(records, record_start, "--start"))
    if has_unit:
        sources = _with_dates_and_times_together(sources)

    columns = [source.column() for source in sources]
    times = reader.read(columns, has_unit)
    for column, values in zip(columns, times.columns, strict=True):
        _report_unread(column, values, progress)
    return Timeline(
        text_times=times.columns[0],
        record_spans=_spans(records, times, progress),
        before=_read_duration(before_text, "--before", times),
        after=_read_duration(after_text, "--after", times),
        wraps=times.kind is Kind.CLOCK and _passes_midnight(times),
        record_columns=[key for source in sources[1:] for key in source.keys],
    )


@dataclass
class _TimeColumn:
    """One column of a table, or a column of dates with one of times of day."""

    table: Table
    keys: list[str]

    @classmethod
    def named(cls, table: Table, name: str, flag: str) -> "_TimeColumn":
        """The column with this name, or the two of a name such as "Date+Time"."""
        names = [name] if table.has(name) else name.split("+")
        return cls(table, [table.key([part], flag) for part in names])

    def column(self) -> Column:
        """The cells as text, with each date and its time of day joined. If either is blank, so is the whole."""
        texts = self.table.texts(self.keys[0])
        for key in self.keys[1:]:
            pairs = zip(texts, self.table.texts(key), strict=True)
            texts = [f"{without_midnight(day)} {time}" if day and time else "" for day, time in pairs]
        return Column(self.table.source, [row.line for row in self.table.rows], texts)

    def is_clock(self) -> bool:
        """Whether it holds times of day, with no dates."""
        if len(self.keys) > 1:
            return False
        sample = self._sample()
        n_clock_times = sum(bool(_CLOCK.fullmatch(text)) for text in sample)
        return n_clock_times > len(sample) / 2

    def has_time_of_day(self) -> bool:
        return self.is_clock() or any(_TIME_OF_DAY.search(without_midnight(text)) for text in self._sample())

    def with_date(self) -> "_TimeColumn":
        """If it holds only times of day, add the column of dates: for start_time, that is start_date or date."""
        own_key = self.keys[0]
        for date_key in (own_key.replace("time", "date"), "date"):
            if date_key != own_key and self.table.has(date_key) and self.is_clock():
                return _TimeColumn(self.table, [date_key, own_key])
        return self

    def with_time(self) -> "_TimeColumn":
        """If it holds only dates, add the column of times of day: for start_date, that is start_time."""
        own_key = self.keys[0]
        time_key = own_key.replace("date", "time")
        if self.table.has(time_key) and _TimeColumn(self.table, [time_key]).is_clock() and not self.has_time_of_day():
            return _TimeColumn(self.table, [own_key, time_key])
        return self

    def _sample(self) -> list[str]:
        return [text for text in self.table.texts(self.keys[-1]) if text][:_SAMPLE]


def _with_dates_and_times_together(sources: list[_TimeColumn]) -> list[_TimeColumn]:
    """Complete each column with its table's dates or times of day, wherever the other table has those too."""
    dated = [source.with_date() for source in sources]
    if not any(source.is_clock() for source in dated):
        sources = dated
    if any(source.has_time_of_day() for source in sources):
        sources = [source.with_time() for source in sources]
    return sources


def _report_unread(column: Column, values: Sequence[float | None], progress: Progress) -> None:
    for line, text, value in zip(column.lines, column.texts, values, strict=True):
        if text and value is None:
            progress.skip(f"{column.source}, line {line}", f"{text!r} is not a time, so the row matches nothing.")


def _spans(records: Table, times: Times, progress: Progress) -> list[Span | None]:
    """Each record's span, or None if it has no usable time."""
    ends = times.columns[1]
    starts = times.columns[-1]  # the same column, if the records are instants
    spans: list[Span | None] = []
    for row, (start, end) in enumerate(zip(starts, ends, strict=True)):
        if end is None:
            spans.append(None)
        elif start is None:
            spans.append(Span(end, end, row))
        elif start <= end:
            spans.append(Span(start, end, row))
        elif times.kind is Kind.CLOCK:  # it began the evening before
            spans.append(Span(start - DAY, end, row))
        else:
            spans.append(None)
            progress.skip(records.place(row), "the record starts after its time, so it matches nothing.")
    return spans


def _passes_midnight(times: Times) -> bool:
    """Whether times of day run past midnight. They do not if the longest gap between them is the night."""
    moments = sorted({value for column in times.columns for value in column if value is not None})
    night = moments[0] + DAY - moments[-1]
    return any(later - earlier > night for earlier, later in pairwise(moments))


def _duration_text(duration: Duration) -> str:
    """A duration as it would be typed."""
    if isinstance(duration, timedelta):
        return f"{duration.total_seconds():f}s"
    return str(duration)


def _read_duration(text: str, flag: str, times: Times) -> float:
    """A duration on the scale of the times."""
    match = _DURATION.fullmatch(text.strip())
    if match:
        amount, unit = float(match[1]), match[2]
        if unit in _UNIT_SECONDS and times.kind is not Kind.NUMBER:
            return amount * _UNIT_SECONDS[unit]
        if not unit and times.bare_unit:
            return amount * times.bare_unit
        if not unit and amount == 0:
            return 0.0
    if times.kind is Kind.NUMBER:
        raise InputError(
            f"{flag} is {text}. The times are numbers, so it needs a plain number, as in {flag} 5.\n"
            'If they are timestamps, give their form, as in --time-format "%d%m%Y".'
        )
    units = ", ".join(_UNIT_SECONDS)
    raise InputError(
        f"The times are timestamps, so {flag} needs a unit ({units}), and {text!r} has none. Give it as in {flag} 2h."
    )
