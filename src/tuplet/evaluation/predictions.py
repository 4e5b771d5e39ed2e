"""Read a command's results back, as its JSON Lines would give them, from any format that it writes."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from tuplet.captions.pieces import ROLES
from tuplet.errors import InputError
from tuplet.io.cells import cell_key, cell_text
from tuplet.io.grids import Row
from tuplet.io.result_tables import read_result_rows
from tuplet.io.table_files import JSON_SUFFIXES, read_objects, table_suffix

_NOT_FIELDS = {"", "image", "rank", "probability", "uncertain"}  # the other columns of annotate's table

_Cells: TypeAlias = dict[str, Any]  # one row of a table, by column


def read_predictions(path: Path) -> Iterator[Row]:
    """One row for each photo, caption or line. A table has several for each, which are gathered into one."""
    if table_suffix(path) in JSON_SUFFIXES:
        yield from read_objects(path)
        return
    rows_by_subject: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in read_result_rows(path, ["id", "image"]):
        rows_by_subject[_subject(row.cells)].append(row)
    for rows in rows_by_subject.values():
        try:
            result = _gather([row.cells for row in rows])
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{path}, line {rows[0].line}, is not a row of annotate, extract, align or parse ({error})."
            ) from error
        yield rows[0]._replace(cells=result)


def _subject(cells: _Cells) -> tuple[str, ...]:
    """What a row is about: a scenario's line, a photo, or a photo's caption."""
    columns = ("id", "line") if "id" in cells else ("image", "caption")
    return tuple(cell_text(cells.get(column)) for column in columns)


def _gather(rows: Sequence[_Cells]) -> dict[str, object]:
    """One result from its rows. Their columns show which command wrote them."""
    columns = rows[0].keys()
    if "id" in columns and "record_id" in columns:
        return _alignment(rows)
    if "id" in columns:
        return _parse(rows)
    if "caption" in columns:
        return _extraction(rows)
    return _annotation(rows)


def _alignment(rows: Sequence[_Cells]) -> dict[str, object]:
    record_ids = [cell_text(row["record_id"]) for row in rows]
    return _line(rows[0]) | {"aligned": [record_id for record_id in record_ids if record_id]}


def _parse(rows: Sequence[_Cells]) -> dict[str, object]:
    records = [{"record": json.loads(row["record"])} for row in rows if row["record"]]
    return _line(rows[0]) | {"records": records}


def _line(row: _Cells) -> dict[str, object]:
    return {"id": cell_text(row["id"]), "line": int(cell_key(row.get("line") or 0))}


def _extraction(rows: Sequence[_Cells]) -> dict[str, object]:
    tuples = []
    for row in rows:
        if not cell_text(row["probability"]):  # the one row of a caption with no tuples
            continue
        written = {"predicate": row["predicate"] or None}
        for role in ROLES:
            written[role] = row[role].split(", ") if row[role] else []
        tuples.append(written)
    return {"image": cell_text(rows[0]["image"]), "caption": cell_text(rows[0]["caption"]), "tuples": tuples}


def _annotation(rows: Sequence[_Cells]) -> dict[str, object]:
    tuples = []
    for row in rows:
        tuples.append({column: cell or None for column, cell in row.items() if column not in _NOT_FIELDS})
    return {"image": cell_text(rows[0]["image"]), "tuples": tuples}
