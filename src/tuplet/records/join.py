"""Make scenarios from two plain tables, joined by key, by a window of time, by both, or whole."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from statistics import median
from typing import Any

from tuplet.errors import InputError
from tuplet.io.cells import cell_key, cell_text, column_key
from tuplet.io.table import Table, TableSource
from tuplet.io.tables import open_text
from tuplet.io.times import TimeReader
from tuplet.parallel.collector import collector_paused
from tuplet.progress import SILENT, Progress
from tuplet.records.scenario import RecordTable, Scenario
from tuplet.records.windows import Span, Spans, Window, Windows, read_windows

TEXT_COLUMNS = ("text", "sentence", "comment", "message", "note", "notes", "description", "caption", "body")

Key = tuple[str, ...]

_NO_ROWS = Window(Spans([Span(1, 1, 0)], -1), written=0, before=0, after=0, wraps=False)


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
        if name is not None
        for number, line in enumerate(cell if isinstance(cell, list) else [cell])
    ]


@dataclass
class Join:
    scenarios: list[Scenario]
    keys: list[str]  # the records' columns that the join used: they say nothing about which candidate is meant
    columns: list[str]  # those, and the column of ids
    source: str
    names: dict[str, str]

    def column(self, name: str, purpose: str) -> str:
        """A column of the records, as their table spells it."""
        if column_key(name) not in self.names:
            raise InputError(f"{self.source} has no column {name} {purpose} (found: {', '.join(self.names.values())}).")
        return self.names[column_key(name)]

    @property
    def report(self) -> str:
        sizes = [scenario.n_candidates for scenario in self.scenarios]
        alone = [scenario.id for scenario, size in zip(self.scenarios, sizes, strict=True) if not size]
        return (
            f"Joined {len(sizes):,} texts. Candidates per text: median {median(sizes):,g}, most {max(sizes):,}. "
            f"Texts with none: {len(alone):,}" + (f", such as {alone[0]!r}." if alone else ".")
        )


@collector_paused()
def join_tables(
    texts: TableSource,
    records: TableSource,
    *,
    text: str | None = None,
    id: str | None = None,
    record_id: str | None = None,
    on: str | Sequence[str] = (),
    time: str | None = None,
    start: str | None = None,
    before: str | float | timedelta = 5,
    after: str | float | timedelta = 0,
    date_order: str | None = None,
    timezone: str | None = None,
    time_format: str | Sequence[str] = (),
    encoding: str = "utf-8-sig",
    progress: Progress = SILENT,
) -> Join:
    """A scenario for each text. `on` and `time` name a column of both tables, or "TEXTS'=RECORDS'".

    A record is a candidate if its keys equal the text's, and its time, or its span from `start` to that
    time, overlaps the window from `before` the text's time to `after` it. An empty key or time matches nothing.
    With no key and no time, every record is a candidate. A table is a file, a data frame or a list of dicts.
    `date_order` is "dmy", "mdy" or "ymd", and `timezone` is that of timestamps that name none.
    `time_format` is for times that are not understood, in strptime's codes. "Date+Time" reads two columns as one time.
    A row whose time is none, such as "Pending", goes to `progress.skip`. It keeps its position, and matches nothing.
    """
    if not time and (start or (str(before), str(after)) != ("5", "0")):
        raise InputError("--start, --before and --after need --time.")
    key_names = [_both_names(name) for name in ([on] if isinstance(on, str) else on)]
    time_names = _both_names(time or "")
    text_columns = [text] if text else TEXT_COLUMNS
    first_names = key_names[0] if key_names else time_names
    if on or time:
        headers = [[name, *name.split("+")] for name in first_names]
    else:
        headers = [list(text_columns), [record_id] if record_id else []]
    text_table = Table(texts, headers[0], encoding, name="texts")
    record_table = Table(records, headers[1], encoding, name="records")

    only_column = list(text_table.names) if len(text_table.names) == 1 and not text else []
    lines = text_table.texts(text_table.key([*text_columns, *only_column], "--text"))
    text_ids = text_table.ids(id, "--id", progress)
    record_ids = record_table.ids(record_id, "--record-id", progress)
    text_keys = _keys(text_table, [name for name, _ in key_names])
    record_keys = _keys(record_table, [name for _, name in key_names])
    if time:
        reader = TimeReader(date_order, timezone, [time_format] if isinstance(time_format, str) else time_format)
        windows = read_windows(
            text_table, record_table, time_names, start, (_span(before), _span(after)), reader, progress
        )
    else:
        windows = Windows.timeless(text_table, record_table)

    groups: dict[Key, list[Span]] = defaultdict(list)
    for key, span, name in zip(record_keys, windows.records, record_ids, strict=True):
        if all(key) and span is not None and name is not None:
            groups[key].append(span)
    spans = {key: Spans(groups[key], number) for number, key in enumerate(sorted(groups))}
    table = RecordTable([record_table.record(row) for row in range(len(record_table.rows))], record_ids)

    scenarios = []
    for row, (name, line, key) in enumerate(zip(text_ids, lines, text_keys, strict=True)):
        if name is None:
            continue
        try:
            scenarios.append(Scenario(name, [line], table, windows.window(row, spans.get(key)) or _NO_ROWS))
        except InputError as error:
            raise InputError(f"{text_table.place(row)}: {error}.") from None

    used = [*(column_key(name) for _, name in key_names), *windows.columns]
    if not any(scenario.n_candidates for scenario in scenarios):
        ours = _first_cells(text_table, [name for name, _ in key_names] + time_names[0].split("+"))
        theirs = _first_cells(record_table, used)
        raise InputError(f"No text has a candidate. The first text has {ours}, and the first record {theirs}.")
    keys = [record_table.names[key] for key in used]
    id_columns = [record_table.names[column_key(record_id)]] if record_id else []
    return Join(scenarios, keys, keys + id_columns, record_table.source, record_table.names)


def _span(duration: str | float | timedelta) -> str | float:
    return f"{duration.total_seconds():f}s" if isinstance(duration, timedelta) else duration


def _both_names(name: str) -> tuple[str, str]:
    """A column's name among the texts, and among the records."""
    in_texts, _, in_records = name.partition("=")
    return in_texts, in_records or in_texts


def _keys(table: Table, names: Sequence[str]) -> list[Key]:
    columns = [table.texts(table.key([name], "--on")) for name in names]
    return [tuple(cell_key(column[row]) for column in columns) for row in range(len(table.rows))]


def _first_cells(table: Table, names: Sequence[str]) -> dict[str, str]:
    keys = [column_key(name) for name in names if table.has(name)]
    return {table.names[key]: cell_text(table.rows[0].cells.get(key)) for key in keys}
