"""Aligners that 0.1.0 saved. Its mixture is the default method with no scorer, and full trust in what it learnt."""

from typing import Any

import numpy as np

from tuplet.records.ngrams import LINE_START
from tuplet.records.schema import Schema

State = dict[str, Any]

_KEPT_SETTINGS = ("folds", "smoothing", "contexts", "first_weight", "shortlist")
_COUNTS = ("cells", "credits", "exposures", "mentions", "sizes", "prior_sizes")


def migrated(old: State) -> State:
    """Convert the state of format 1 to the form that `model_files` reads."""
    options = old["options"]
    schema = Schema(old["kinds"], options["type_field"])
    if options["method"] == "mixture":
        model = _mixture(old["model"], options["settings"])
    else:
        model = _ranker(old["model"], schema)
    return {
        "method": options["method"],
        "record_id": options["record_id"],
        "ignore": options["ignore"],
        "limits": {},
        "ranker_options": {name: options[name] for name in ("rule", "together", "negatives", "C")},
        "training": options["training"],
        "data": [],
        "schema": {
            "kinds": schema.kinds,
            "type_field": schema.type_field,
            "drop": options["drop"],
            "first_edition": True,
        },
        "model": model,
        "parser": _parser(old["parser"]) if old["parser"] else None,
    }


def _mixture(model: State, settings: State) -> State:
    from tuplet.records.mixture.model import Background

    counts = dict(zip(_COUNTS, model["counts"], strict=True))
    cell_slots = model["cell_keys"] >> 32  # the high half of a cell's key is its slot
    return {
        "scorer": None,
        "settings": {name: settings[name] for name in _KEPT_SETTINGS} | {"nesting": 0.0},
        "frequencies": {"words": [], "counts": np.zeros(0, np.int64), "lines": 0},
        "corrections": {"trust": 1.0, "before_fit": {}, "after_fit": {}},
        "mixture": {
            "background": Background.of(model["words"], model["word_counts"], settings["contexts"])._asdict(),
            "slots": model["slots"],
            "roles": model["roles"],
            "classes": model["classes"],
            "cell_keys": model["cell_keys"],
            "counts": counts,
            "slot_totals": np.bincount(cell_slots, counts["cells"][:-1], len(model["slots"])),
            "typical": model["typical"],
            "text_words": None,
            "null_contrast": model["chatter"],
            "overflows": False,
        },
    }


def _ranker(model: State, schema: Schema) -> State:
    """Format 1 kept whole records in the pool. Only their facts are needed."""
    return model | {"pool": [tuple(schema.facts(record)) for record in model["pool"]]}


def _parser(parser: State) -> State:
    return {
        "ngrams": parser["ngrams"],
        "scorers": {
            name: {"labels": labels, "weights": weights, "bias": bias}
            for name, (labels, weights, bias) in parser["scorers"].items()
        },
        "chains": {
            kind: {"fields": fields, "columns": columns, **potentials}
            for kind, (fields, columns, potentials) in parser["chains"].items()
        },
        "copies": parser["copies"],
        "phrases": _phrases(parser),
    }


def _phrases(parser: State) -> dict[str | None, dict[str, list[str]]]:
    """Format 1 kept no phrases or counts, so each value gets the one n-gram that weighs most for it."""
    phrases: dict[str | None, dict[str, list[str]]] = {}
    for field, (labels, weights, _) in parser["scorers"].items():
        grams = parser["ngrams"][: len(weights)]
        is_phrase = np.array([not gram.startswith(LINE_START) for gram in grams])
        for label, column in zip(labels, weights.T * is_phrase, strict=True):
            if label and column.max(initial=0) > 0:
                phrases.setdefault(field, {})[label] = [grams[column.argmax()]]
    return phrases
