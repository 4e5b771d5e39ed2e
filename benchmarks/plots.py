"""Draw the plots of the docs from the stored results."""

from dataclasses import dataclass

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from benchmarks.common import ROOT

FOLDER = ROOT / "docs/benchmarks/plots"
_COLOURS = ["#0b6bcb", "#c2571a", "#3c8a4b", "#8a5cb8", "#6b6b6b"]
_TICKS = [1, 5, 10, 20, 50, 100, 300, 1000, 3000, 10_000]


@dataclass
class Panel:
    title: str
    x_label: str
    y_label: str
    series: dict[str, list[tuple[float, list[float]]]]  # by name, its points: (x, [y, low, high])


def draw_plots(tables):
    _draw("rank", [_rank_panel(tables, field) for field in ("Predicate", "Locative")])

    rows = tables["photo curve"]
    panels = [Panel(score, "Training photos", "%", _series(rows, "Photos", score)) for score in ("Precision", "hit@5")]
    _draw("photos", panels)

    data_sets = _grouped(tables["text curve"], "Data")
    panels = [
        Panel(name, "Training scenarios", "F1", _series(rows, "Scenarios", "F1")) for name, rows in data_sets.items()
    ]
    _draw("texts", panels)


def _rank_panel(tables, field):
    series = {}
    for features in ("SigLIP 2", "ResNet-50"):
        series[features] = [(row[f"Rank, {field.lower()}"], row[field]) for row in tables[f"figure 5, {features}"]]
    return Panel(field, "Rank of W", "Precision, %", series)


def _grouped(rows, column):
    groups = {}
    for row in rows:
        groups.setdefault(row[column], []).append(row)
    return groups


def _series(rows, x, y):
    return {system: [(row[x], row[y]) for row in group] for system, group in _grouped(rows, "System").items()}


def _draw(name, panels):
    with rc_context({"svg.hashsalt": "0", "svg.fonttype": "none", "font.size": 10}):
        figure = Figure(figsize=(4.2 * len(panels), 3.7), layout="constrained")
        for axes, panel in zip(figure.subplots(1, len(panels)), panels, strict=True):
            _draw_panel(axes, panel)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
        figure.savefig(FOLDER / f"{name}.svg", metadata={"Date": None, "Creator": None})


def _draw_panel(axes, panel):
    for colour, (label, points) in zip(_COLOURS, panel.series.items(), strict=False):
        x, intervals = zip(*points, strict=True)
        y, low, high = zip(*intervals, strict=True)
        axes.plot(x, y, "o-", color=colour, label=label, markersize=4)
        axes.fill_between(x, low, high, color=colour, alpha=0.12, linewidth=0)
    axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label, xscale="log")
    left, right = axes.get_xlim()
    axes.set_xticks([tick for tick in _TICKS if left <= tick <= right])
    axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)
