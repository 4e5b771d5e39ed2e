"""What a saved model holds, as plain values: facts, tables, curves and maps."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, singular_squares
from tuplet.io.model_file import read_model
from tuplet.loading import load
from tuplet.photos.prompts import centred

_LISTED = 1000  # labels of a field whose neighbours are given
_MAPPED = 150
_MAP, _MARGIN = np.array([960, 560]), np.array([80, 30])  # width and height
_NOISE = 1e-8  # of the largest squared singular value


@dataclass
class _Report:
    with_maps: bool
    facts: dict[str, str] = field(default_factory=dict)
    tables: list[dict[str, Any]] = field(default_factory=list)
    curves: list[dict[str, Any]] = field(default_factory=list)
    maps: list[dict[str, Any]] = field(default_factory=list)

    def table(self, title: str, columns: list[str], rows: list[Any]) -> None:
        if rows:
            self.tables.append({"title": title, "columns": columns, "rows": rows})

    def convergence(self, history: Sequence[float], optimality: float | None) -> None:
        stopped = "by minibatches" if optimality is None else f"to optimality {optimality:.2g}"
        self.facts["Fit"] = f"{len(history):,} iterations, {stopped}"
        self.curves.append({"title": "Objective", "across": "iteration", "values": list(history)})

    def ranks(self, matrices: dict[str, Floats]) -> None:
        rows = []
        for name, matrix in matrices.items():
            squares = singular_squares(matrix)[1][::-1].clip(0)
            rank = int((squares > _NOISE * max(squares[0], 1e-4)).sum())
            most = min(rank, int(np.searchsorted(squares.cumsum(), 0.9 * squares.sum())) + 1)
            rows.append([name, " × ".join(map(str, matrix.shape)), rank, most])
            self.curves.append(
                {"title": f"Singular values: {name}", "across": "rank", "values": np.sqrt(squares).round(4).tolist()}
            )
        self.table("Ranks", ["matrix", "shape", "rank", "directions for 90% of its energy"], rows)

    def labels(self, name: Any, labels: Sequence[Any], weights: Floats, photos: Sequence[int] | None = None) -> None:
        """A label's embedding is its column of weights, so its neighbours are those that the same rows call for."""
        names, columns = [str(label) for label in labels[:_LISTED]], weights[:, :_LISTED].T
        if len(names) < 2:
            return
        columns = columns - columns.mean(axis=0)
        units = columns / np.maximum(np.linalg.norm(columns, axis=1, keepdims=True), 1e-12)
        cosines = units @ units.T - 3 * np.eye(len(names))
        near = [", ".join(names[at] for at in row[:-1][:6]) for row in np.argsort(-cosines, axis=1)]
        counts = [] if photos is None else [photos]
        self.table(
            f"Labels: {name}",
            ["label", *["photos"] * len(counts), "neighbours"],
            list(map(list, zip(names, *counts, near, strict=False))),
        )
        if self.with_maps and len(names) > 2 and units.any():
            self.maps.append({"title": f"Map: {name}", "points": _placed(names[:_MAPPED], units[:_MAPPED])})


def describe(path: str | os.PathLike[str], *, maps: bool = False) -> dict[str, Any]:
    """With `maps`, also where each field's commonest labels fall on a plane."""
    file, report = read_model(path), _Report(maps)
    if file.kind == "extractor":  # opening it would need the photos extra
        weights = sum(array.size for array in file.arrays.values())
        layers = ", ".join(map(str, file.metadata["layers"]))
        report.facts |= {"Encoder": file.metadata["encoder"]["name"], "Its layers": layers, "Weights": f"{weights:,}"}
    else:
        model = load(path)
        {"annotator": _annotator, "aligner": _aligner, "chain_crf": _crf, "candidate_ranker": _ranker}[file.kind](
            model, report
        )
    return {
        "kind": file.kind,
        "facts": report.facts,
        "tables": report.tables,
        "curves": report.curves,
        "maps": report.maps,
    }


def _annotator(annotator: Any, report: _Report) -> None:
    model, training = annotator.model, annotator.model.training
    report.facts |= {
        "Trained on": ", ".join(f"{training[what]:,} {what}" for what in ("photos", "captions", "tuples")),
        "Encoder": f"{model.encoder.name}, revision {model.encoder.revision[:12]}",
        "Chain": " – ".join(link.name for link in model.chain),
        "Labels": ", ".join(f"{name} {len(one.members):,}" for name, one in model.fields.items()),
        "Label vectors": ", ".join(f"{name} {kind}" for name, kind in training["label_vectors"].items()),
        "Prior's strength": ", ".join(f"{name} {one.strength:.0f}" for name, one in model.fields.items()),
        "Penalty": f"{training['penalty']}, c1 {training['c1']:.3g}, c2 {training['c2']:.3g}",
    }
    report.convergence(training["history"], training["optimality"])
    corrections = {}
    for name, one in model.fields.items():
        weights, counts = model.potentials.weights[model.place(name)], [0, *training["label_photos"][name]]
        learnt = len(counts)  # any further classes were added by name
        corrections[f"W, {name}"] = weights[:, :learnt] - one.strength * centred(one.text[:learnt]).T
        photos = [sum(counts[n] for n in numbers if n < learnt) for numbers in one.members.values()]
        report.labels(name, list(one.members), weights[:, [numbers[0] for numbers in one.members.values()]], photos)
    links = zip(model.chain, model.chain[1:], model.potentials.pairwise, strict=False)
    report.ranks(corrections | {f"Z, {left.name} – {right.name}": table for left, right, table in links})


def _aligner(aligner: Any, report: _Report) -> None:
    report.facts |= {
        "Trained on": ", ".join(f"{count:,} {what}" for what, count in aligner.training.items()),
        "Method": aligner.method,
    }
    phrases = aligner.phrases()
    report.table(
        "Types", ["type", "phrases"], [[kind, " · ".join(found)] for kind, found in phrases.pop(None, {}).items()]
    )
    rows = [[name, value, " · ".join(found)] for name, values in phrases.items() for value, found in values.items()]
    report.table("Values", ["field", "value", "phrases"], rows)
    report.table("Fields", ["field", "read as"], [list(pair) for pair in aligner.kinds.items()])


def _crf(crf: Any, report: _Report) -> None:
    names = [crf.fields_[at] for at in crf.order_]
    report.facts |= {
        "Chain": " – ".join(map(str, names)),
        "Penalty": f"{crf.penalty}, c1 {crf.c1_:.3g}, c2 {crf.c2_:.3g}",
    }
    report.convergence(crf.history_, crf.optimality_)
    for name, at, weights in zip(names, crf.order_, crf.potentials_.weights, strict=True):
        report.labels(name, crf.classes_[at], weights)
    links = zip(names, names[1:], crf.pairwise_coef_, strict=False)
    unary = {f"W, {name}": matrix for name, matrix in zip(crf.fields_, crf.coef_, strict=True)}
    report.ranks(unary | {f"Z, {left} – {right}": table for left, right, table in links})


def _ranker(ranker: Any, report: _Report) -> None:
    report.facts |= {
        "Labels": f"{len(ranker.classes_):,}",
        "Loss": ranker.loss,
        "Penalty": f"{ranker.penalty}, c {ranker.c_:.3g}",
    }
    report.convergence(ranker.history_, ranker.optimality_)
    vectors = sparse.eye_array(len(ranker.classes_)) if ranker.label_vectors is None else ranker.label_vectors
    report.labels("all", ranker.classes_, ranker.coef_ @ sparse.csr_array(vectors)[:_LISTED].T)
    report.ranks({"W": ranker.coef_})


def _placed(names: list[str], units: Floats) -> list[list[Any]]:
    """[x, y, font size, label], by t-SNE. A label that would cover a commoner one moves to the nearest free place."""
    from sklearn.manifold import TSNE

    plane = TSNE(
        perplexity=min(12, (len(names) - 1) / 2), metric="cosine", method="exact", init="random", random_state=0
    ).fit_transform(units)
    plane = (plane - plane.min(axis=0)) / np.maximum(np.ptp(plane, axis=0), 1e-9) * (_MAP - 2 * _MARGIN) + _MARGIN
    turns = np.arange(600)
    spiral = 5 * np.sqrt(turns)[:, None] * np.column_stack([np.cos(2.4 * turns), np.sin(2.4 * turns)])
    points, boxes = [], np.zeros((0, 4))
    for rank, (name, centre) in enumerate(zip(names, plane, strict=True)):
        size = 18 if rank < 12 else 14 if rank < 50 else 12
        half, places = np.array([0.31 * size * len(name[:24]) + 2, 0.6 * size]), centre + spiral
        covers = (np.abs(places[:, None] - boxes[:, :2]) < half + boxes[:, 2:]).all(axis=2).any(axis=1)
        outside = (np.abs(places - _MAP / 2) + half > _MAP / 2).any(axis=1)
        place = places[np.argmin(covers | outside)]
        boxes = np.vstack([boxes, [*place, *half]])
        points.append([*place.round().tolist(), size, name[:24]])
    return points
