"""What a saved model learnt, and from what, as plain values: facts, tables, curves and maps."""

import os
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats
from tuplet.io.model_file import BUILT_IN, ModelFile, read_model
from tuplet.loading import load
from tuplet.photos.prompts import centred
from tuplet.reports.cards import add_card
from tuplet.reports.report import MOST_LISTED, Report, Table
from tuplet.text.counting import counted

if TYPE_CHECKING:
    from tuplet import Aligner, Annotator, CandidateRanker, ChainCRF
    from tuplet.photos.model import PhotoModel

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
_NO_RECORD_OF_DATA = "Arrays that a program gave it. It keeps no record of them."


def describe(path: str | os.PathLike[str], *, maps: bool = False) -> dict[str, Any]:
    """What `tuplet inspect` shows of the model at `path`, as a dict that JSON can hold.

    It has the model's "kind" and "title", its "facts" and "technical" facts by name, and lists of "tables", "curves"
    and "maps". Only with `maps` does the last say where each field's commonest labels fall on a plane.
    """
    file = read_model(path)
    report = Report(file.kind, _TITLES[file.kind], with_maps=maps)
    if file.kind == "extractor":  # which is read from its file alone, since loading it needs the photos extra
        _describe_extractor(file, report)
    else:
        _DESCRIBERS[file.kind](load(path), report)
    if Path(path).resolve().parent == BUILT_IN.resolve():
        report.title = f"Built-in {report.title.lower()}"
        add_card(Path(path).with_suffix(".md"), report)
    return report.as_dict()


def _amounts(counts: Mapping[str, int]) -> str:
    """As in "45 photos, 1 caption". A count of zero is left out."""
    return ", ".join(counted(count, noun) for noun, count in counts.items() if count)


def _describe_extractor(file: ModelFile, report: Report) -> None:
    report.facts["What it does"] = "Reads who does what, to what and where from an English caption."
    report.technical |= {
        "Encoder": file.metadata["encoder"]["name"],
        "Its layers": ", ".join(map(str, file.metadata["layers"])),
        "Weights": f"{sum(array.size for array in file.arrays.values()):,}",
    }


def _describe_annotator(annotator: "Annotator", report: Report) -> None:
    model = annotator.model
    training = model.training
    counts = {"photo": training["photos"], "caption": training["captions"], "tuple": training["tuples"]}
    report.facts["What it does"] = f"Labels a photo in these fields: {', '.join(model.fields)}."
    report.facts["Trained on"] = _amounts(counts)
    if "data" in training:  # models of format 1 do not say
        report.facts["Sources"] = ", ".join(training["data"])
    report.facts["Labels"] = ", ".join(f"{len(field.members):,} for {name}" for name, field in model.fields.items())
    report.technical |= {
        "Encoder": f"{model.encoder.name}, revision {model.encoder.revision[:12]}",
        "Chain": " – ".join(link.name for link in model.chain),
        "Label vectors": ", ".join(f"{name} {kind}" for name, kind in training["label_vectors"].items()),
        "Prior's strength": ", ".join(f"{name} {field.strength:.0f}" for name, field in model.fields.items()),
        "Penalty": f"{training['penalty']}, c1 {training['c1']:.3g}, c2 {training['c2']:.3g}",
    }
    report.add_convergence(training["history"], training["optimality"])
    for name in model.fields:
        _add_photo_labels(model, name, report)

    matrices = {f"W, {name}": _learnt_correction(model, name) for name in model.fields}
    for (left, right), table in zip(pairwise(model.chain), model.potentials.pairwise, strict=False):
        matrices[f"Z, {left.name} – {right.name}"] = table
    report.add_ranks(matrices)


def _photos_by_class(model: "PhotoModel", name: str) -> list[int]:
    """How many photos taught each class of a field. Class 0 is the empty label. Any past the end were added by name."""
    return [0, *model.training["label_photos"][name]]


def _learnt_correction(model: "PhotoModel", name: str) -> Floats:
    """What training added to a field's weights: all but the prior that its labels' names give."""
    field = model.fields[name]
    n_learnt = len(_photos_by_class(model, name))
    weights = model.potentials.weights[model.place(name)]
    return weights[:, :n_learnt] - field.strength * centred(field.text[:n_learnt]).T


def _add_photo_labels(model: "PhotoModel", name: str, report: Report) -> None:
    field = model.fields[name]
    by_class = _photos_by_class(model, name)
    photos = np.zeros(len(field.members), int)
    for label, classes in enumerate(field.members.values()):
        photos[label] = sum(by_class[member] for member in classes if member < len(by_class))

    # The user's own labels go first: they have the fewest photos, and are those that the user most wants to see.
    is_own = np.isin(field.labels, model.training.get("own_labels", {}).get(name, []))
    order = np.lexsort((-photos, ~is_own))
    labels = [field.labels[label] for label in order]
    weights = model.potentials.weights[model.place(name)]
    report.add_labels(name, labels, weights[:, field.first_classes[order]], photos[order].tolist())


def _describe_aligner(aligner: "Aligner", report: Report) -> None:
    counts = {"line": aligner.training["lines"], "candidate record": aligner.training["candidates"]}
    report.facts["What it does"] = "Links a line of text to the records that it describes, or to none."
    report.facts["Trained on"] = _amounts(counts)
    if aligner.data:
        report.facts["Sources"] = ", ".join(aligner.data)
    report.facts["It goes by"] = (
        f"The words that it learnt, {aligner.trust:.0%}, and spelling and numbers, {1 - aligner.trust:.0%}."
    )
    report.technical["Method"] = aligner.method

    type_rows = []
    value_rows = []
    for field, by_value in aligner.phrases().items():
        for value, phrases in by_value.items():
            if field is None:  # the values are then the types of record
                type_rows.append([value, " · ".join(phrases)])
            else:
                value_rows.append([str(field), value, " · ".join(phrases)])
    field_rows = [[field, _READINGS[kind]] for field, kind in aligner.kinds.items()]
    note = "Phrases that point to {}, in the lines that this model linked."
    report.add_table(Table("Types", note.format("a type of record"), ["type", "phrases"], type_rows))
    report.add_table(Table("Values", note.format("a value"), ["field", "value", "phrases"], value_rows))
    report.add_table(Table("Fields", "", ["field", "read as"], field_rows))


def _describe_crf(crf: "ChainCRF", report: Report) -> None:
    fields = ", ".join(map(str, crf.fields_))
    chain = [crf.fields_[field] for field in crf.order_]
    report.facts["What it does"] = f"Gives a row of features a label in these fields: {fields}."
    report.facts["Trained on"] = _NO_RECORD_OF_DATA
    report.technical["Chain"] = " – ".join(map(str, chain))
    report.technical["Penalty"] = f"{crf.penalty}, c1 {crf.c1_:.3g}, c2 {crf.c2_:.3g}"
    report.add_convergence(crf.history_, crf.optimality_)
    for field, weights in zip(crf.order_, crf.potentials_.weights, strict=True):
        report.add_labels(crf.fields_[field], crf.classes_[field], weights)

    matrices = {f"W, {name}": matrix for name, matrix in zip(crf.fields_, crf.coef_, strict=True)}
    for (left, right), table in zip(pairwise(chain), crf.pairwise_coef_, strict=False):
        matrices[f"Z, {left} – {right}"] = table
    report.add_ranks(matrices)


def _describe_ranker(ranker: "CandidateRanker", report: Report) -> None:
    report.facts["What it does"] = f"Ranks {len(ranker.classes_):,} labels for a row of features."
    report.facts["Trained on"] = _NO_RECORD_OF_DATA
    report.technical |= {"Loss": ranker.loss, "Penalty": f"{ranker.penalty}, c {ranker.c_:.3g}"}
    report.add_convergence(ranker.history_, ranker.optimality_)
    vectors = sparse.eye_array(len(ranker.classes_)) if ranker.label_vectors is None else ranker.label_vectors
    label_weights = ranker.coef_ @ sparse.csr_array(vectors)[:MOST_LISTED].T
    report.add_labels("all", ranker.classes_, label_weights)
    report.add_ranks({"W": ranker.coef_})


_DESCRIBERS: dict[str, Callable[[Any, Report], None]] = {
    "annotator": _describe_annotator,
    "aligner": _describe_aligner,
    "chain_crf": _describe_crf,
    "candidate_ranker": _describe_ranker,
}
