"""Make scenarios from two plain tables, joined by key, by a window of time, by both, or whole."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from tuplet.errors import InputError
from tuplet.io.cells import cell_key, cell_text, column_key
from tuplet.io.table import Table, TableSource
from tuplet.io.times import TimeReader
from tuplet.parallel.collector import collector_paused
from tuplet.progress import Progress, as_progress
from tuplet.records.scenario import Id, RecordTable, Scenario
from tuplet.records.schema import as_names
from tuplet.records.time_columns import Duration, Timeline, read_timeline
from tuplet.records.windows import Span, SpanIndex
from tuplet.text.counting import counted

TEXT_COLUMNS = ("text", "sentence", "comment", "message", "note", "notes", "description", "caption", "body")

Key = tuple[str, ...]  # a row's values in the key columns


@dataclass
class Join:
    """What `join_tables` returns. Pass its `scenarios` to an `Aligner(ignore=join.columns)`."""

    scenarios: list[Scenario]  # one for each text
    table: RecordTable  # the records, which all the scenarios share
    keys: list[str]  # the records' columns that the join used. They say nothing about which candidate is meant.
    columns: list[str]  # those, and the column of ids
    source: str  # what errors call the table of records
    names: dict[str, str]  # all its columns, by their `column_key`

    def __repr__(self) -> str:
        by = f", by {', '.join(self.keys)}" if self.keys else ""
        return f"<Join of {len(self.scenarios):,} texts to {len(self.table.records):,} records{by}>"

    def column(self, name: str, purpose: str) -> str:
        """A column of the records, as their table spells it. `purpose` completes the error if there is none."""
        if column_key(name) not in self.names:
            raise InputError(f"{self.source} has no column {name} {purpose} (found: {', '.join(self.names.values())}).")
        return self.names[column_key(name)]

    @property
    def report(self) -> str:
        """How many candidates the texts have, in a few sentences."""
        sizes = [scenario.n_candidates for scenario in self.scenarios]
        report = f"Joined {counted(len(sizes), 'text')}."
        report += f" Candidates per text: median {median(sizes):,g}, most {max(sizes):,}."
        if 0 in sizes:
            first = self.scenarios[sizes.index(0)].id
            report += f" No candidates for {counted(sizes.count(0), 'text')}, starting with the id {first!r}."
        return report


class _ColumnPair(NamedTuple):
    """What each table calls a column that they are joined on."""

    in_texts: str
    in_records: str

    @classmethod
    def named(cls, name: str) -> "_ColumnPair":
        """From one name for both, or from "TEXTS'=RECORDS'"."""
        in_texts, _, in_records = name.partition("=")
        return cls(in_texts, in_records or in_texts)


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
    before: Duration = 5,
    after: Duration = 0,
    date_order: str | None = None,
    timezone: str | None = None,
    time_format: str | Sequence[str] = (),
    encoding: str = "utf-8-sig",
    progress: Progress | bool = False,
) -> Join:
    """Make a scenario for each text, with the records whose keys equal its own and whose times are in its window.

    With no key and no time, every record is a candidate of every text. A blank key or time matches nothing. Nor does
    a time that cannot be read, such as "Pending": its row keeps its position, and goes to `progress.skip`.

    texts, records: files, data frames, or lists of dicts.
    text: the column with the texts. By default, one with a usual name, such as "text" or "comment".
    id, record_id: the columns that name a text and a record. By default, they are named by position.
    on: the key columns. Each is a name in both tables, or "TEXTS'=RECORDS'".
    time: the time column, named in the same way. "Date+Time" reads two columns as one.
    start: where records are spans that end at `time`, the column where they start.
    before, after: how far the window reaches from the text's time. Timestamps need a unit, as in "30m".
    date_order: "dmy", "mdy" or "ymd", for dates such as 03/04/2025.
    timezone: the zone of timestamps that name none, such as "Europe/Paris".
    time_format: strptime's codes, for times that are not otherwise understood.
    encoding: the encoding of the files.
    progress: True to print the skipped rows, which otherwise warn, or a `tuplet.progress.Progress`.
    """
    progress = as_progress(progress)
    has_window = (str(before), str(after)) != ("5", "0")
    if not time and (start or has_window):
        raise InputError("--start, --before and --after need --time.")
    key_pairs = [_ColumnPair.named(name) for name in as_names(on)]
    time_pair = _ColumnPair.named(time or "")

    text_header, record_header = _header_columns(key_pairs, time_pair, text, record_id)
    text_table = Table(texts, text_header, encoding, name="texts")
    record_table = Table(records, record_header, encoding, name="records")
    lines = _lines(text_table, text)
    text_ids = text_table.ids(id, "--id", progress)
    record_ids = record_table.ids(record_id, "--record-id", progress)
    text_keys = _keys(text_table, [pair.in_texts for pair in key_pairs])
    record_keys = _keys(record_table, [pair.in_records for pair in key_pairs])

    if time:
        timeline = read_timeline(
            text_table,
            record_table,
            text_time=time_pair.in_texts,
            record_time=time_pair.in_records,
            record_start=start,
            before=before,
            after=after,
            reader=TimeReader(date_order, timezone, as_names(time_format)),
            progress=progress,
        )
    else:
        timeline = Timeline.timeless(text_table, record_table)
    indexes = _index_by_key(record_keys, timeline.record_spans, record_ids)
    table = RecordTable([record_table.record(row) for row in range(len(record_table.rows))], record_ids)

    scenarios = []
    for row, (text_id, line, key) in enumerate(zip(text_ids, lines, text_keys, strict=True)):
        if text_id is None:
            continue
        try:
            scenarios.append(Scenario(text_id, [line], table, timeline.window(row, indexes.get(key))))
        except InputError as error:
            raise InputError(f"{text_table.place(row)}: {error}.") from None

    record_columns = [pair.in_records for pair in key_pairs] + list(timeline.record_columns)
    if not any(scenario.n_candidates for scenario in scenarios):
        text_columns = [pair.in_texts for pair in key_pairs] + time_pair.in_texts.split("+")
        raise InputError(
            f"No text has a candidate. The first text has {_first_cells(text_table, text_columns)}, "
            f"and the first record {_first_cells(record_table, record_columns)}."
        )
    keys = [record_table.names[column_key(name)] for name in record_columns]
    id_columns = [record_table.names[column_key(record_id)]] if record_id else []
    return Join(scenarios, table, keys, keys + id_columns, record_table.source, record_table.names)


def _header_columns(
    key_pairs: list[_ColumnPair], time_pair: _ColumnPair, text: str | None, record_id: str | None
) -> tuple[Sequence[str], Sequence[str]]:
    """For the texts and for the records, names by which to find the header, since a file may have a title above it."""
    if key_pairs or time_pair.in_texts:
        in_texts, in_records = key_pairs[0] if key_pairs else time_pair
        return [in_texts, *in_texts.split("+")], [in_records, *in_records.split("+")]
    text_header = [text] if text else TEXT_COLUMNS
    record_header = [record_id] if record_id else []
    return text_header, record_header


def _lines(table: Table, column: str | None) -> list[str]:
    """The texts: from the named column, or else from one with a usual name, or else from the only one."""
    if column:
        names = [column]
    elif len(table.names) == 1:
        names = [*TEXT_COLUMNS, *table.names]
    else:
        names = list(TEXT_COLUMNS)
    return table.texts(table.key(names, "--text"))


def _keys(table: Table, names: Sequence[str]) -> list[Key]:
    """Each row's key. With no key columns, all rows have the same empty one."""
    columns = [table.texts(table.key([name], "--on")) for name in names]
    return [tuple(cell_key(column[row]) for column in columns) for row in range(len(table.rows))]


def _index_by_key(keys: Sequence[Key], spans: Sequence[Span | None], ids: Sequence[Id]) -> dict[Key, SpanIndex]:
    """Index the records' spans. A record that lacks its id, its time or any part of its key is left out."""
    spans_by_key: dict[Key, list[Span]] = defaultdict(list)
    for key, span, record_id in zip(keys, spans, ids, strict=True):
        if all(key) and span is not None and record_id is not None:
            spans_by_key[key].append(span)
    return {key: SpanIndex(spans_by_key[key], number) for number, key in enumerate(sorted(spans_by_key))}


def _first_cells(table: Table, names: Sequence[str]) -> dict[str, str]:
    """The first row's cells in these columns, for an error message."""
    keys = [column_key(name) for name in names if table.has(name)]
    return {table.names[key]: cell_text(table.rows[0].cells.get(key)) for key in keys}
