"""Fill the tables of the docs from the stored results.

A table stands between `<!-- table: NAME -->` and `<!-- end -->`. Parts that give a table the same name share it.
"""

import json
import re

from benchmarks import PARTS
from benchmarks.common import ROOT
from benchmarks.summary import summary_tables

RESULTS = ROOT / "benchmarks/results"
PAGES = [ROOT / "README.md", ROOT / "docs/benchmarks.md", *sorted(ROOT.glob("docs/benchmarks/*.md"))]


def stored():
    """Every table by name, with those that sum the others up."""
    tables = {}
    for part in PARTS:
        result = json.loads((RESULTS / f"{part}.json").read_text(encoding="utf-8"))
        for name, rows in result["tables"].items():
            tables.setdefault(name, []).extend(rows)
    return tables | summary_tables(tables)


def _cell(value):
    if value == [0, 0, 0]:  # a system's difference from itself
        return "–"
    if isinstance(value, list):
        return "{:z.1f} <sub>{:z.1f}, {:z.1f}</sub>".format(*value).replace("-", "−")
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    if isinstance(value, int):
        return f"{value:,}"
    return value


def markdown(rows):
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns)]
    for row in rows:
        lines.append([_cell(row.get(column, "")) for column in columns])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def filled(text, tables):
    def fill(match):
        opening, name = match.groups()
        return f"{opening}\n{markdown(tables[name])}\n<!-- end -->"

    return re.sub(r"(<!-- table: (.*?) -->).*?<!-- end -->", fill, text, flags=re.DOTALL)


def fill_pages(tables):
    for page in PAGES:
        page.write_text(filled(page.read_text(encoding="utf-8"), tables), encoding="utf-8")
