"""Read a command's results back, as its JSON Lines would give them, from any format that it writes."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tuplet.errors import InputError
from tuplet.io.cells import cell_key, cell_text
from tuplet.io.grids import Row
from tuplet.io.results import read_result_rows
from tuplet.io.tables import JSON_SUFFIXES, read_objects, table_suffix

_NOT_LABELS = {"", "image", "rank", "probability", "uncertain"}


def read_predictions(path: Path) -> Iterator[Row]:
    """One row for each photo, caption or line. A table has several for each, which are gathered."""
    if table_suffix(path) in JSON_SUFFIXES:
        yield from read_objects(path)
        return
    groups: dict[tuple[str, ...], list[Row]] = {}
    for row in read_result_rows(path, ["id", "image"]):
        names = ("id", "line") if "id" in row.cells else ("image", "caption")
        groups.setdefault(tuple(cell_text(row.cells.get(name)) for name in names), []).append(row)
    for rows in groups.values():
        try:
            yield rows[0]._replace(cells=_result([row.cells for row in rows]))
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{path}, line {rows[0].line}, is not a row of annotate, extract, align or parse ({error})."
            ) from error


def _result(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    first = rows[0]
    if "id" in first:
        line = {"id": cell_text(first["id"]), "line": int(cell_key(first.get("line") or 0))}
        if "record_id" in first:
            return line | {"aligned": [name for row in rows if (name := cell_text(row["record_id"]))]}
        return line | {"records": [{"record": json.loads(row["record"])} for row in rows if row["record"]]}
    photo = {"image": cell_text(first["image"])}
    if "caption" in first:
        tuples = [_extracted(row) for row in rows if cell_text(row["probability"])]
        return photo | {"caption": cell_text(first["caption"]), "tuples": tuples}
    labels = [{field: cell or None for field, cell in row.items() if field not in _NOT_LABELS} for row in rows]
    return photo | {"tuples": labels}


def _extracted(row: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {"predicate": row["predicate"] or None}
    for role in ("actor", "patient", "locative"):
        found[role] = row[role].split(", ") if row[role] else []
    return found
