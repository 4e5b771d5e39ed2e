"""Fill the tables of docs/benchmarks.md, and draw its plots, from the stored results.

A table stands between `<!-- table: NAME -->` and `<!-- end -->`. Parts that give a table the same name share it.
"""

import json
import re

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from benchmarks import PARTS
from benchmarks.common import ROOT

RESULTS, PAGE, PLOTS = ROOT / "benchmarks/results", ROOT / "docs/benchmarks.md", ROOT / "docs/plots"
_COLOURS = ["#0b6bcb", "#c2571a", "#3c8a4b", "#8a5cb8", "#6b6b6b"]


def stored():
    tables = {}
    for part in PARTS:
        if (path := RESULTS / f"{part}.json").exists():
            for name, rows in json.loads(path.read_text(encoding="utf-8"))["tables"].items():
                tables.setdefault(name, []).extend(rows)
    return tables


def _cell(value):
    if isinstance(value, list):
        return "–" if value == [0, 0, 0] else "{:z.1f} <sub>{:z.1f}, {:z.1f}</sub>".format(*value).replace("-", "−")
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else value


def markdown(rows):
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns), *([_cell(row.get(column, "")) for column in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def filled(text, tables):
    def fill(match):
        return f"{match[1]}\n{markdown(tables[match[2]]) if match[2] in tables else ''}\n<!-- end -->"

    return re.sub(r"(<!-- table: (.*?) -->).*?<!-- end -->", fill, text, flags=re.DOTALL)


def _plot(name, panels):
    """A panel is (title, x label, y label, {series: [(x, [y, low, high]), …]})."""
    with rc_context({"svg.hashsalt": "0", "svg.fonttype": "none", "font.size": 10}):
        figure = Figure(figsize=(4.2 * len(panels), 3.7), layout="constrained")
        for axes, (title, across, up, series) in zip(figure.subplots(1, len(panels)), panels, strict=True):
            for colour, (label, points) in zip(_COLOURS, series.items(), strict=False):
                x, (y, low, high) = [x for x, _ in points], zip(*(cell for _, cell in points), strict=True)
                axes.plot(x, y, "o-", color=colour, label=label, markersize=4)
                axes.fill_between(x, low, high, color=colour, alpha=0.12, linewidth=0)
            axes.set(title=title, xlabel=across, ylabel=up, xscale="log")
            low, high = axes.get_xlim()
            axes.set_xticks([tick for tick in (1, 5, 10, 20, 50, 100, 300, 1000, 3000, 10_000) if low <= tick <= high])
            axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(axis="y", alpha=0.25)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
        figure.savefig(PLOTS / f"{name}.svg", metadata={"Date": None, "Creator": None})


def _series(rows, x, y):
    names = dict.fromkeys(row["System"] for row in rows)
    return {name: [(row[x], row[y]) for row in rows if row["System"] == name] for name in names}


def redraw():
    tables = stored()
    PAGE.write_text(filled(PAGE.read_text(encoding="utf-8"), tables), encoding="utf-8")
    PLOTS.mkdir(exist_ok=True)
    if ranks := {name.partition(", ")[2]: rows for name, rows in tables.items() if name.startswith("figure 5")}:
        series = {
            field: {name: [(row[f"Rank, {field.lower()}"], row[field]) for row in rows] for name, rows in ranks.items()}
            for field in ("Predicate", "Locative")
        }
        _plot("rank", [(field, "Rank of W", "Precision, %", lines) for field, lines in series.items()])
    if rows := tables.get("photo curve"):
        _plot("photos", [(y, "Training photos", "%", _series(rows, "Photos", y)) for y in ("Precision", "hit@5")])
    if rows := tables.get("text curve"):
        sets = {name: [row for row in rows if row["Data"] == name] for name in dict.fromkeys(r["Data"] for r in rows)}
        _plot(
            "texts",
            [(name, "Training scenarios", "F1", _series(mine, "Scenarios", "F1")) for name, mine in sets.items()],
        )
