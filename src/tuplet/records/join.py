"""Make scenarios from two plain tables, joined by key, by a window of time, or both."""

import os
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import frexp, isfinite
from pathlib import Path
from statistics import median
from typing import Any

from tuplet.errors import InputError
from tuplet.io.tables import Row, cell_text, column_key, open_text, read_table
from tuplet.io.times import NUMBER, Times
from tuplet.records.scenario import Scenario

TEXT_COLUMNS = ("text", "sentence", "comment", "message", "note", "notes", "description", "caption", "body")
_SECONDS = {"ms": 1e-3, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}


class Table:
    """A table's rows, with errors that name the file and the line."""

    def __init__(self, path: str | os.PathLike[str], wanted: Sequence[str], encoding: str) -> None:
        self.path, keys = Path(path), set(map(column_key, wanted))
        self.rows = list(read_table(self.path, lambda found: bool(keys & set(found)), encoding))
        if not self.rows:
            raise InputError(f"{path} has no rows under a header.")
        self.names = {key: name for row in self.rows for key, name in row.names.items() if key}

    def key(self, names: Sequence[str], flag: str) -> str:
        """The first of `names` that is a column."""
        if found := next((key for key in map(column_key, names) if key in self.names), None):
            return found
        raise InputError(
            f"{self.path} has no {names[0]} column (found: {', '.join(self.names.values())}).\nName one with {flag}."
        )

    def ids(self, name: str | None, flag: str) -> Sequence[Any]:
        if name is None:
            return range(len(self.rows))
        key, seen = self.key([name], flag), {""}
        for row in self.rows:
            if (text := cell_text(row.cells.get(key))) in seen:
                raise InputError(f"{self.path}, line {row.line}: {name} is {text!r}, and each row needs its own.")
            seen.add(text)
        return [_plain(row.cells[key]) for row in self.rows]

    def times(self, name: str, flag: str, reader: Times) -> list[float | None]:
        key = self.key([name], flag)
        places = [f"{self.path}, line {row.line}" for row in self.rows]
        return reader.read([cell_text(row.cells.get(key)) for row in self.rows], places)


def _plain(cell: Any) -> Any:
    """A cell as JSON can hold it."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, float) and cell.is_integer():  # a workbook holds every number so
        return int(cell)
    return (
        cell if isinstance(cell, int | list | dict) or (isinstance(cell, float) and isfinite(cell)) else cell_text(cell)
    )


def _duration(given: str | float, flag: str, timestamps: bool) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]*)", str(given).strip())
    if match and (match[2] in _SECONDS if timestamps and float(match[1]) else timestamps or not match[2]):
        return float(match[1]) * _SECONDS.get(match[2], 1)
    need = f"a unit ({', '.join(_SECONDS)}), as in {flag} 2h" if timestamps else f"a plain number, as in {flag} 5"
    raise InputError(
        f"{flag} is {given}. The times are {'timestamps' if timestamps else 'numbers'}, so it needs {need}."
    )


class _Spans:
    """Finds the spans that overlap a window. Those of about one length are kept together, sorted by start."""

    def __init__(self, spans: list[tuple[float, float, int]]) -> None:
        self._by_length = defaultdict(list)
        for start, end, row in sorted(spans):
            self._by_length[2.0 ** frexp(end - start)[1] if end > start else 0].append((start, end, row))

    def overlapping(self, first: float, last: float) -> Iterator[tuple[float, float, int]]:
        for longest, spans in self._by_length.items():
            near = spans[bisect_left(spans, (first - longest,)) : bisect_right(spans, (last, float("inf")))]
            yield from (span for span in near if span[1] >= first)


def read_lines(path: Path, text: str | None, id: str | None, encoding: str) -> list[dict[str, Any]]:
    """{"id", "line", "text"} for each line of a .txt file, or each text, or list of texts, of a table."""
    if path.suffix.lower() == ".txt" and not text:
        with open_text(path, encoding) as file:
            return [{"id": number, "line": 0, "text": line.strip()} for number, line in enumerate(file)]
    table = Table(path, names := [text] if text else TEXT_COLUMNS, encoding)
    key, ids = table.key(names, "--text"), table.ids(id or table.names.get("id"), "--id")
    return [
        {"id": name, "line": number, "text": cell_text(line)}
        for name, cell in zip(ids, (row.cells.get(key) for row in table.rows), strict=True)
        for number, line in enumerate(cell if isinstance(cell, list) else [cell])
    ]


@dataclass
class Join:
    scenarios: list[Scenario]
    columns: list[str]  # of the records, that the join used: they say nothing about which candidate is meant
    names: dict[str, str]

    def column(self, name: str) -> str:
        """A column of the records, as their table spells it."""
        return self.names.get(column_key(name), name)

    @property
    def report(self) -> str:
        sizes = [len(scenario.records) for scenario in self.scenarios]
        alone = [scenario.id for scenario in self.scenarios if not scenario.records]
        return (
            f"Joined {len(sizes):,} texts. Candidates per text: median {median(sizes):g}, most {max(sizes):,}. "
            f"Texts with none: {len(alone):,}" + (f", such as {alone[0]!r}." if alone else ".")
        )


def join_tables(
    texts: str | os.PathLike[str],
    records: str | os.PathLike[str],
    *,
    text: str | None = None,
    id: str | None = None,
    record_id: str | None = None,
    on: Sequence[str] = (),
    time: str | None = None,
    start: str | None = None,
    before: str | float = 5,
    after: str | float = 0,
    date_order: str | None = None,
    timezone: str | None = None,
    encoding: str = "utf-8-sig",
) -> Join:
    """A scenario for each text. `on` and `time` name a column of both tables, or "TEXTS'=RECORDS'".

    A record is a candidate if its keys equal the text's, and its time, or its span from `start` to that
    time, overlaps the window from `before` the text's time to `after` it. An empty key or time matches nothing.
    `date_order` is "dmy", "mdy" or "ymd", and `timezone` is that of timestamps that name none.
    """
    pairs = [(left, right or left) for left, _, right in (name.partition("=") for name in [*on, *filter(None, [time])])]
    if not pairs or (start and not time):
        raise InputError("Say how the tables join: --on COLUMN, --time COLUMN, or both. --start needs --time.")
    left, right = Table(texts, [pairs[0][0]], encoding), Table(records, [pairs[0][1]], encoding)
    text_key = left.key([text] if text else TEXT_COLUMNS, "--text")
    text_ids, record_ids = left.ids(id, "--id"), right.ids(record_id, "--record-id")
    keys = [[table.key([pair[side]], "--on") for pair in pairs[: len(on)]] for side, table in enumerate((left, right))]

    def key_of(row: Row, side: int) -> tuple[str, ...]:
        return tuple(cell_text(row.cells.get(key)) for key in keys[side])

    said: list[Any] = [0.0] * len(left.rows)
    ends: list[Any] = [0.0] * len(right.rows)
    begins, earlier, later = ends, 0.0, 0.0
    if time:
        reader = Times(date_order, timezone)
        said, ends = left.times(pairs[-1][0], "--time", reader), right.times(pairs[-1][1], "--time", reader)
        begins = right.times(start, "--start", reader) if start else ends
        stamped = NUMBER not in reader.kinds
        earlier, later = _duration(before, "--before", stamped), _duration(after, "--after", stamped)

    groups = defaultdict(list)
    for place, (row, begin, end) in enumerate(zip(right.rows, begins, ends, strict=True)):
        if end is not None and all(key := key_of(row, 1)):
            if begin is not None and begin > end:
                raise InputError(f"{records}, line {row.line}: the record starts after its time.")
            groups[key].append((end if begin is None else begin, end, place))
    spans = {key: _Spans(group) for key, group in groups.items()}
    found = [
        {row.names[key]: value for key, cell in row.cells.items() if key and (value := _plain(cell)) != ""}
        for row in right.rows
    ]
    scenarios = []
    for row, name, now in zip(left.rows, text_ids, said, strict=True):
        group = spans.get(key_of(row, 0)) if now is not None else None
        # The slack keeps a record on the window's edge, where 0.3 − 0.1 is not quite 0.2.
        slack = abs(now or 0) * 4e-16
        near = (
            sorted(group.overlapping(now - earlier - slack, now + later + slack), key=lambda span: span[2])
            if group
            else []
        )
        distances = [max(begin - now, now - end, 0) for begin, end, _ in near]
        try:
            scenarios.append(
                Scenario(
                    name,
                    [cell_text(row.cells.get(text_key))],
                    [found[s[2]] for s in near],
                    [record_ids[s[2]] for s in near],
                    distances,
                )
            )
        except InputError as error:
            raise InputError(f"{texts}, line {row.line}: {error}.") from None
    if not any(scenario.records for scenario in scenarios):
        ours, theirs = (
            {pair[side]: table.rows[0].cells.get(column_key(pair[side])) for pair in pairs}
            for side, table in enumerate((left, right))
        )
        raise InputError(f"No text has a candidate. The first text has {ours}, and the first record {theirs}.")
    used = [pair[1] for pair in pairs] + [name for name in (start, record_id) if name]
    return Join(scenarios, [right.names[column_key(name)] for name in used], right.names)
