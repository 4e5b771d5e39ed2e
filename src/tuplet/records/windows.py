"""Find the records whose times fall in a window round a text's time. `time_columns` reads those times."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import frexp
from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import Floats, Ints
from tuplet.io.times import DAY


class Span(NamedTuple):
    """When a record happened. For an instant, `start` equals `end`."""

    start: float
    end: float
    row: int


class SpanIndex:
    """The spans of the records that have one key. It finds those that overlap an interval, by binary search.

    A span that overlaps [first, last] starts in [first − its length, last]. So that one long span does not widen
    every search, spans are kept in buckets whose lengths are within a factor of two, each sorted by start.
    """

    def __init__(self, spans: Iterable[Span], key_number: int) -> None:
        self.key_number = key_number
        buckets: dict[float, list[Span]] = defaultdict(list)
        for span in sorted(spans):
            buckets[_length_bound(span)].append(span)
        self._buckets = {bound: np.array(bucket, dtype=float).T.copy() for bound, bucket in buckets.items()}

    def overlapping(self, first: float, last: float) -> Floats:
        """(3, spans): the starts, ends and rows of the spans that overlap [first, last]."""
        overlapping = []
        for length_bound, bucket in self._buckets.items():
            starts = bucket[0]
            spans = bucket[:, starts.searchsorted(first - length_bound) : starts.searchsorted(last, side="right")]
            if length_bound:
                ends = spans[1]
                spans = spans[:, ends >= first]
            overlapping.append(spans)
        return overlapping[0] if len(overlapping) == 1 else np.hstack(overlapping)


def _length_bound(span: Span) -> float:
    """The next power of two above the span's length, or 0 for an instant."""
    if span.end <= span.start:
        return 0
    _, exponent = frexp(span.end - span.start)
    return 2.0**exponent


@dataclass(frozen=True, slots=True)
class Window:
    """A `Selection`: the records of a text's key whose spans overlap [time − before, time + after]."""

    index: SpanIndex
    time: float
    before: float
    after: float
    wraps: bool  # whether these are times of day that run past midnight

    @property
    def order(self) -> tuple[int, float]:
        return self.index.key_number, self.time

    def __len__(self) -> int:
        if self.wraps:
            return len(self.rows())
        return self._spans_round(self.time).shape[1]

    def rows(self) -> Ints:
        """The records' rows, nearest in time first."""
        times = [self.time]
        if self.wraps:
            times += [self.time - DAY, self.time + DAY]
        all_rows, all_distances = [], []
        for time in times:
            starts, ends, rows = self._spans_round(time)
            all_rows.append(rows.astype(np.int64))
            all_distances.append(np.maximum(starts - time, time - ends).clip(0))
        nearest_first = np.argsort(np.concatenate(all_distances), kind="stable")
        rows = np.concatenate(all_rows)[nearest_first]
        if self.wraps:  # a long window may meet the same record on two days
            _, first_places = np.unique(rows, return_index=True)
            rows = rows[np.sort(first_places)]
        return rows

    def _spans_round(self, time: float) -> Floats:
        slack = abs(time) * 4e-16  # keeps a record on the window's edge, where 0.3 − 0.1 is not quite 0.2
        return self.index.overlapping(time - self.before - slack, time + self.after + slack)


# For a text with no candidates. Its one span lies outside it.
EMPTY_WINDOW = Window(SpanIndex([Span(1, 1, 0)], key_number=-1), time=0, before=0, after=0, wraps=False)
