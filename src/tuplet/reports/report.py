"""A report on a model, and the sections that several kinds of model share."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tuplet.core.arrays import Floats, singular_squares
from tuplet.reports import label_maps

MOST_LISTED = 1000  # labels of a field, in its table
_MOST_MAPPED = 150  # and on its map
_NOISE = 1e-8  # of the largest squared singular value


@dataclass
class Table:
    title: str
    note: str
    columns: list[str]
    rows: list[list[Any]]
    technical: bool = False


@dataclass
class Curve:
    title: str
    across: str  # what the horizontal axis counts
    values: list[float]


@dataclass
class LabelMap:
    title: str
    points: list[label_maps.Point]


@dataclass
class Report:
    """It gets maps only `with_maps`, since they take seconds to draw."""

    kind: str
    title: str
    with_maps: bool
    facts: dict[str, str] = field(default_factory=dict)
    technical: dict[str, str] = field(default_factory=dict)  # facts for those who know the method
    tables: list[Table] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    maps: list[LabelMap] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        """The report as plain values, which JSON can hold."""
        values = asdict(self)
        del values["with_maps"]
        return values

    def add_table(self, table: Table) -> None:
        """Add a table, unless it is empty."""
        if table.rows:
            self.tables.append(table)

    def add_convergence(self, history: Sequence[float], optimality: float | None) -> None:
        """Say how the solver ended, and plot its objective."""
        ending = "by minibatches" if optimality is None else f"to optimality {optimality:.2g}"
        self.technical["Fit"] = f"{len(history):,} iterations, {ending}"
        if history:
            self.curves.append(Curve("Objective", "iteration", list(history)))

    def add_ranks(self, matrices: Mapping[str, Floats]) -> None:
        """List the rank of each named matrix, and plot its singular values."""
        rows = []
        for name, matrix in matrices.items():
            _, ascending, _ = singular_squares(matrix)
            squares = ascending[::-1].clip(0)
            rank = int((squares > _NOISE * max(squares[0], 1e-4)).sum())
            directions = int(np.searchsorted(squares.cumsum(), 0.9 * squares.sum())) + 1
            shape = " × ".join(map(str, matrix.shape))
            rows.append([name, shape, rank, min(rank, directions)])
            self.curves.append(Curve(f"Singular values: {name}", "rank", np.sqrt(squares).round(4).tolist()))
        note = "W scores a field's labels from the input, and Z the pairs of labels in neighbouring fields."
        columns = ["matrix", "shape", "rank", "directions for 90% of its energy"]
        self.add_table(Table("Ranks", note, columns, rows, technical=True))

    def add_labels(
        self, name: object, labels: Sequence[object] | NDArray[Any], weights: Floats, photos: Sequence[int] = ()
    ) -> None:
        """List the labels of the field `name`, each with those that the model treats most like it, and map them.

        `weights` has a column for each label. `photos`, if given, has the number of photos that taught each.
        """
        listed = [str(label) for label in labels[:MOST_LISTED]]
        if len(listed) < 2:
            return
        embeddings = label_maps.embeddings(weights[:, :MOST_LISTED])

        notes = []
        columns: dict[str, Sequence[object]] = {"label": listed}
        if len(labels) > MOST_LISTED:
            notes.append(f"The first {MOST_LISTED:,} of {len(labels):,}.")
        if photos:
            notes.append("A label that no photo taught is known by the meaning of its name.")
            columns["photos that taught it"] = photos[:MOST_LISTED]
        columns["treated most like"] = [", ".join(nearest) for nearest in label_maps.neighbours(listed, embeddings)]
        rows = [list(row) for row in zip(*columns.values(), strict=True)]
        self.add_table(Table(f"Labels: {name}", " ".join(notes), list(columns), rows))

        if self.with_maps and len(listed) > 2 and embeddings.any():
            points = label_maps.points(listed[:_MOST_MAPPED], embeddings[:_MOST_MAPPED])
            self.maps.append(LabelMap(f"Map: {name}", points))
