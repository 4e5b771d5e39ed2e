"""Make scenarios from two plain tables, joined by key, by a window of time, or both."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from tuplet.errors import InputError
from tuplet.io.cells import cell_key, cell_text, column_key
from tuplet.io.table import Table
from tuplet.io.tables import open_text
from tuplet.io.times import TimeReader
from tuplet.progress import SILENT, Progress
from tuplet.records.scenario import Scenario
from tuplet.records.windows import Span, Spans, Windows, read_windows

TEXT_COLUMNS = ("text", "sentence", "comment", "message", "note", "notes", "description", "caption", "body")

Key = tuple[str, ...]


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
    time_format: str | Sequence[str] = (),
    encoding: str = "utf-8-sig",
    progress: Progress = SILENT,
) -> Join:
    """A scenario for each text. `on` and `time` name a column of both tables, or "TEXTS'=RECORDS'".

    A record is a candidate if its keys equal the text's, and its time, or its span from `start` to that
    time, overlaps the window from `before` the text's time to `after` it. An empty key or time matches nothing.
    `date_order` is "dmy", "mdy" or "ymd", and `timezone` is that of timestamps that name none.
    `time_format` is for times that are not understood, in strptime's codes. "Date+Time" reads two columns as one time.
    A row whose time is none, such as "Pending", goes to `progress.skip`. It keeps its position, and matches nothing.
    """
    if not (on or time) or (start and not time):
        raise InputError("Say how the tables join: --on COLUMN, --time COLUMN, or both. --start needs --time.")
    key_names = [_both_names(name) for name in ([on] if isinstance(on, str) else on)]
    time_names = _both_names(time or "")
    first_names = key_names[0] if key_names else time_names
    text_table = Table(texts, [first_names[0], *first_names[0].split("+")], encoding)
    record_table = Table(records, [first_names[1], *first_names[1].split("+")], encoding)

    lines = text_table.texts(text_table.key([text] if text else TEXT_COLUMNS, "--text"))
    text_ids = text_table.ids(id, "--id", progress)
    record_ids = record_table.ids(record_id, "--record-id", progress)
    text_keys = _keys(text_table, [name for name, _ in key_names])
    record_keys = _keys(record_table, [name for _, name in key_names])
    if time:
        reader = TimeReader(date_order, timezone, [time_format] if isinstance(time_format, str) else time_format)
        windows = read_windows(text_table, record_table, time_names, start, (before, after), reader, progress)
    else:
        windows = Windows.timeless(text_table, record_table)

    groups: dict[Key, list[Span]] = defaultdict(list)
    for key, span, name in zip(record_keys, windows.records, record_ids, strict=True):
        if all(key) and span is not None and name is not None:
            groups[key].append(span)
    spans = {key: Spans(group) for key, group in groups.items()}
    all_records = [record_table.record(row) for row in range(len(record_table.rows))]

    scenarios = []
    for row, (name, line, key) in enumerate(zip(text_ids, lines, text_keys, strict=True)):
        if name is None:
            continue
        distances = windows.distances(row, spans[key]) if key in spans else {}
        candidates = [all_records[place] for place in distances]
        candidate_ids = [record_ids[place] for place in distances]
        try:
            scenarios.append(Scenario(name, [line], candidates, candidate_ids, list(distances.values())))
        except InputError as error:
            raise InputError(f"{text_table.place(row)}: {error}.") from None

    used = [*(column_key(name) for _, name in key_names), *windows.columns]
    if not any(scenario.records for scenario in scenarios):
        ours = _first_cells(text_table, [name for name, _ in key_names] + time_names[0].split("+"))
        theirs = _first_cells(record_table, used)
        raise InputError(f"No text has a candidate. The first text has {ours}, and the first record {theirs}.")
    if record_id:
        used.append(column_key(record_id))
    return Join(scenarios, [record_table.names[key] for key in used], record_table.names)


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
