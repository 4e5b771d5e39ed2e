"""What a saved model learnt, and from what, as plain values: facts, tables, curves and maps."""

import os
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tuplet.core.arrays import Floats, singular_squares
from tuplet.io.model_file import BUILT_IN, ModelFile, read_model
from tuplet.loading import load
from tuplet.photos.prompts import centred
from tuplet.reports import label_maps

if TYPE_CHECKING:
    from tuplet import Aligner, Annotator, CandidateRanker, ChainCRF

_LISTED, _MAPPED = 1000, 150  # labels of a field
_NOISE = 1e-8  # of the largest squared singular value

_TITLES = {
    "annotator": "Photo model",
    "extractor": "Caption reader",
    "aligner": "Aligner",
    "chain_crf": "Tuple classifier",
    "candidate_ranker": "Candidate ranker",
}
_READINGS = {
    "category": "a category: it is matched by spelling, and words for its values are learnt",
    "number": "a number: it is matched with the numbers in a line",
    "text": "free text: it is matched word by word",
    "code": "a code: it is matched by spelling, and never learnt",
    "id": "not used",
}


@dataclass
class _Report:
    kind: str
    title: str
    facts: dict[str, str] = field(default_factory=dict)
    technical: dict[str, str] = field(default_factory=dict)  # facts for those who know the method
    tables: list[dict[str, Any]] = field(default_factory=list)
    curves: list[dict[str, Any]] = field(default_factory=list)
    maps: list[dict[str, Any]] | None = None  # None if they are not wanted

    def table(
        self, title: str, note: str, columns: list[str], rows: list[list[Any]], *, technical: bool = False
    ) -> None:
        if rows:
            self.tables.append({"title": title, "note": note, "columns": columns, "rows": rows, "technical": technical})

    def convergence(self, history: Sequence[float], optimality: float | None) -> None:
        stopped = "by minibatches" if optimality is None else f"to optimality {optimality:.2g}"
        self.technical["Fit"] = f"{len(history):,} iterations, {stopped}"
        if history:
            self.curves.append({"title": "Objective", "across": "iteration", "values": list(history)})

    def ranks(self, matrices: dict[str, Floats]) -> None:
        rows = []
        for name, matrix in matrices.items():
            squares = singular_squares(matrix)[1][::-1].clip(0)
            rank = int((squares > _NOISE * max(squares[0], 1e-4)).sum())
            most = min(rank, int(np.searchsorted(squares.cumsum(), 0.9 * squares.sum())) + 1)
            rows.append([name, " × ".join(map(str, matrix.shape)), rank, most])
            values = np.sqrt(squares).round(4).tolist()
            self.curves.append({"title": f"Singular values: {name}", "across": "rank", "values": values})
        note = "W scores a field's labels from the input, and Z the pairs of labels in neighbouring fields."
        self.table("Ranks", note, ["matrix", "shape", "rank", "directions for 90% of its energy"], rows, technical=True)

    def labels(
        self, name: object, labels: Sequence[object] | NDArray[Any], weights: Floats, photos: Sequence[int] = ()
    ) -> None:
        names = [str(label) for label in labels[:_LISTED]]
        if len(names) < 2:
            return
        units = label_maps.embeddings(weights[:, :_LISTED])
        rows: list[list[Any]] = [
            [label, ", ".join(near)] for label, near in zip(names, label_maps.neighbours(names, units), strict=True)
        ]
        for row, count in zip(rows, photos, strict=False):
            row.insert(1, count)
        note = f"The first {_LISTED:,} of {len(labels):,}. " if len(labels) > _LISTED else ""
        if photos:
            note += "A label that no photo taught is known by the meaning of its name."
        columns = ["label", "photos that taught it"] if photos else ["label"]
        self.table(f"Labels: {name}", note.strip(), [*columns, "treated most like"], rows)
        if self.maps is not None and len(names) > 2 and units.any():
            self.maps.append({"title": f"Map: {name}", "points": label_maps.placed(names[:_MAPPED], units[:_MAPPED])})


def describe(path: str | os.PathLike[str], *, maps: bool = False) -> dict[str, Any]:
    """With `maps`, also where each field's commonest labels fall on a plane."""
    file = read_model(path)
    report = _Report(file.kind, _TITLES[file.kind], maps=[] if maps else None)
    if file.kind == "extractor":  # opening it would need the photos extra
        _extractor(file, report)
    else:
        describers: dict[str, Any] = {
            "annotator": _annotator,
            "aligner": _aligner,
            "chain_crf": _crf,
            "candidate_ranker": _ranker,
        }
        describers[file.kind](load(path), report)
    if Path(path).resolve().parent == BUILT_IN.resolve():
        _from_card(Path(path).with_suffix(".md"), report)
    return asdict(report) | {"maps": report.maps or []}


def _from_card(card: Path, report: _Report) -> None:
    """A built-in model's card names its data and its limits, each under a bold word."""
    report.title = f"Built-in {report.title.lower()}"
    parts = re.split(r"^\*\*(.+?)\.\*\*", card.read_text(encoding="utf-8").replace("`", ""), flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    for heading in ("Data", "Limits"):
        lines = sections[heading].splitlines()
        cells = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines if line.startswith("| ")]
        prose = " ".join(line.strip() for line in lines if line.strip() and not line.startswith("|"))
        if cells:
            table = {"title": heading, "note": prose, "columns": cells[0], "rows": cells[1:], "technical": False}
            report.tables.insert(0, table)
        else:
            report.facts[heading] = prose


def _amounts(counts: Sequence[tuple[int, str]]) -> str:
    return ", ".join(f"{count:,} {noun}{'' if count == 1 else 's'}" for count, noun in counts if count)


def _extractor(file: ModelFile, report: _Report) -> None:
    report.facts["What it does"] = "Reads who does what, to what and where from an English caption."
    report.technical |= {
        "Encoder": file.metadata["encoder"]["name"],
        "Its layers": ", ".join(map(str, file.metadata["layers"])),
        "Weights": f"{sum(array.size for array in file.arrays.values()):,}",
    }


def _annotator(annotator: "Annotator", report: _Report) -> None:
    model, training = annotator.model, annotator.model.training
    counts = [(training[f"{noun}s"], noun) for noun in ("photo", "caption", "tuple")]
    report.facts["What it does"] = f"Labels a photo in these fields: {', '.join(model.fields)}."
    report.facts["Trained on"] = _amounts(counts)
    if "data" in training:  # models of format 1 do not say
        report.facts["Sources"] = ", ".join(training["data"])
    report.facts["Labels"] = ", ".join(f"{len(one.members):,} for {name}" for name, one in model.fields.items())
    report.technical |= {
        "Encoder": f"{model.encoder.name}, revision {model.encoder.revision[:12]}",
        "Chain": " – ".join(link.name for link in model.chain),
        "Label vectors": ", ".join(f"{name} {kind}" for name, kind in training["label_vectors"].items()),
        "Prior's strength": ", ".join(f"{name} {one.strength:.0f}" for name, one in model.fields.items()),
        "Penalty": f"{training['penalty']}, c1 {training['c1']:.3g}, c2 {training['c2']:.3g}",
    }
    report.convergence(training["history"], training["optimality"])
    matrices = {}
    for name, one in model.fields.items():
        weights = model.potentials.weights[model.place(name)]
        by_class = [0, *training["label_photos"][name]]
        learnt = len(by_class)  # any further classes were added by name
        matrices[f"W, {name}"] = weights[:, :learnt] - one.strength * centred(one.text[:learnt]).T
        photos = np.array([sum(by_class[n] for n in classes if n < learnt) for classes in one.members.values()])
        # The user's own labels have the fewest photos, and are those that they most want to see.
        is_own = np.isin(one.labels, training.get("own_labels", {}).get(name, []))
        order = np.lexsort((-photos, ~is_own))
        labels = [one.labels[place] for place in order]
        report.labels(name, labels, weights[:, one.first_classes[order]], photos[order].tolist())
    for left, right, table in zip(model.chain, model.chain[1:], model.potentials.pairwise, strict=False):
        matrices[f"Z, {left.name} – {right.name}"] = table
    report.ranks(matrices)


def _aligner(aligner: "Aligner", report: _Report) -> None:
    counts = [(aligner.training["lines"], "line"), (aligner.training["candidates"], "candidate record")]
    report.facts["What it does"] = "Links a line of text to the records that it describes, or to none."
    report.facts["Trained on"] = _amounts(counts)
    if aligner.data:
        report.facts["Sources"] = ", ".join(aligner.data)
    report.facts["It goes by"] = (
        f"The words that it learnt, {aligner.trust:.0%}, and spelling and numbers, {1 - aligner.trust:.0%}."
    )
    report.technical["Method"] = aligner.method
    phrases = aligner.phrases()
    note = "Phrases that point to {}, in the lines that this model linked."
    rows = [[kind, " · ".join(telling)] for kind, telling in phrases.pop(None, {}).items()]
    report.table("Types", note.format("a type of record"), ["type", "phrases"], rows)
    rows = [[str(name), value, " · ".join(phrases[name][value])] for name in phrases for value in phrases[name]]
    report.table("Values", note.format("a value"), ["field", "value", "phrases"], rows)
    rows = [[name, _READINGS[kind]] for name, kind in aligner.kinds.items()]
    report.table("Fields", "", ["field", "read as"], rows)


def _crf(crf: "ChainCRF", report: _Report) -> None:
    names = [crf.fields_[at] for at in crf.order_]
    report.facts["What it does"] = (
        f"Gives a row of features a label in these fields: {', '.join(map(str, crf.fields_))}."
    )
    report.facts["Trained on"] = "Arrays that a program gave it. It keeps no record of them."
    report.technical["Chain"] = " – ".join(map(str, names))
    report.technical["Penalty"] = f"{crf.penalty}, c1 {crf.c1_:.3g}, c2 {crf.c2_:.3g}"
    report.convergence(crf.history_, crf.optimality_)
    for name, at, weights in zip(names, crf.order_, crf.potentials_.weights, strict=True):
        report.labels(name, crf.classes_[at], weights)
    matrices = {f"W, {name}": matrix for name, matrix in zip(crf.fields_, crf.coef_, strict=True)}
    for left, right, table in zip(names, names[1:], crf.pairwise_coef_, strict=False):
        matrices[f"Z, {left} – {right}"] = table
    report.ranks(matrices)


def _ranker(ranker: "CandidateRanker", report: _Report) -> None:
    report.facts["What it does"] = f"Ranks {len(ranker.classes_):,} labels for a row of features."
    report.facts["Trained on"] = "Arrays that a program gave it. It keeps no record of them."
    report.technical |= {"Loss": ranker.loss, "Penalty": f"{ranker.penalty}, c {ranker.c_:.3g}"}
    report.convergence(ranker.history_, ranker.optimality_)
    vectors = sparse.eye_array(len(ranker.classes_)) if ranker.label_vectors is None else ranker.label_vectors
    report.labels("all", ranker.classes_, ranker.coef_ @ sparse.csr_array(vectors)[:_LISTED].T)
    report.ranks({"W": ranker.coef_})
