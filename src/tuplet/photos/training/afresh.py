"""Fit a new photo model to vectors and their tuples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from tuplet.core.arrays import Floats, Ints
from tuplet.estimators.chain_crf import ChainCRF
from tuplet.estimators.selection import held_out_rows
from tuplet.photos.calibration import IDENTITY, fit_calibration
from tuplet.photos.fields import Field, chain_order
from tuplet.photos.model import PhotoModel
from tuplet.photos.prompts import centred, prompts
from tuplet.photos.training.geometry import new_doubt, principal_spread, trusting
from tuplet.photos.training.label_vectors import COMBO, DEFAULT_KIND, LabelVectors, Part, describe
from tuplet.photos.training.trained import Trained, held_out_answers
from tuplet.photos.training.vocabulary import Example
from tuplet.progress import SILENT, Progress

_PRIOR_START = 100.0  # CLIP-family models train at about this scale. The fit learns each field's own.


def train_model(
    vectors: Floats,
    examples: Sequence[Example],
    groups: Sequence[int],
    source: LabelVectors,
    kinds: Mapping[str, list[Part]],
    *,
    coverage: Sequence[float] | None = None,
    prior: bool = True,
    penalty: str = "ridge",
    seed: int = 0,
    progress: Progress = SILENT,
) -> Trained:
    """`kinds` has an entry for each field, in the order of the examples' labels. `coverage` is as in `Archive`."""
    names = list(kinds)
    # SER is counted from tuples, so it must not see those that will judge it. ChainCRF draws this same split.
    source.examples = list(compress(examples, ~held_out_rows(groups, seed)))

    def fit(kinds: Mapping[str, list[Part]]) -> ChainCRF:
        crf = ChainCRF(
            penalty,
            order=[names.index(name) for name in chain_order(names)],
            classes=[source.vocabulary.classes(name) for name in names],
            label_vectors=[source.matrix(name, kinds[name]) for name in names],
            prior=[_PRIOR_START * centred(source.text[name]).T for name in names] if prior else None,
            random_state=seed,
        )
        return crf.fit(vectors, examples, groups=groups, progress=progress)

    if open_fields := [name for name in names if kinds[name] == [COMBO]]:
        candidates: list[Any] = [kind.split("+") for kind in (DEFAULT_KIND, "ind", "ser", "text")]
        candidates += [["scwr"]] * bool(source.words)
        scores = []
        for parts in candidates:
            progress.note(f"Trying the label vectors {describe(parts)}.")
            scores.append(field_scores(fit({**kinds, **dict.fromkeys(open_fields, parts)}), vectors, examples))
        winners = np.argmax(scores, axis=0)
        kinds = {**kinds, **{name: candidates[winners[names.index(name)]] for name in open_fields}}

    crf = fit(kinds)
    described = np.ones(len(vectors)) if coverage is None else np.array(coverage)
    lines = [
        fit_calibration(shares[:, 1:], truth[:, 1:] > 0, described[rows])
        for rows, shares, truth in _held_out(crf, vectors, examples)
    ]
    fields = {
        name: Field(name, classes.tolist(), classes.tolist(), source.text[name], _PRIOR_START * strength, line, {})
        for name, classes, strength, line in zip(
            names, crf.classes_, crf.prior_strengths_, lines or [IDENTITY] * len(names), strict=True
        )
    }
    record = {
        "label_vectors": {name: describe(kinds[name]) for name in names},
        "label_photos": {name: list(source.vocabulary.labels[name].values()) for name in names},
        "prompts": {name: prompts(name) for name in names},
        "penalty": penalty,
        "c1": crf.c1_,
        "c2": crf.c2_,
        "seed": seed,
        "solver": crf.solver_,
        "history": [round(objective, 2) for objective in crf.history_],
        "optimality": crf.optimality_,
    }
    centre = vectors.mean(axis=0)
    doubt = trusting(new_doubt(source.encoder), vectors)
    spread = principal_spread(vectors, centre)
    model = PhotoModel(source.encoder.model, fields, crf.potentials_, centre, spread, doubt, record)
    if (held := crf.held_out_) is None:
        return Trained(model, [])
    trial = replace(model, potentials=held.potentials)
    return Trained(model, held_out_answers(trial, vectors[held.rows], list(compress(examples, held.rows)), names))


def field_scores(crf: ChainCRF, vectors: Floats, examples: Sequence[Example]) -> list[float]:
    """Each field's held-out log-likelihood, which ranks label vectors with less noise than precision does."""
    scores = [float((truth * np.log(shares + 1e-30)).sum()) for _, shares, truth in _held_out(crf, vectors, examples)]
    return scores or [0.0] * len(crf.fields_)


def _held_out(crf: ChainCRF, vectors: Floats, examples: Sequence[Example]) -> list[tuple[Ints, Floats, Floats]]:
    """By field: the held-out rows that settle it, the trial model's marginals on those, and their tuples' weights."""
    if (held := crf.held_out_) is None:
        return []
    marginals = held.potentials.chain([vectors[held.rows]] * len(crf.fields_)).marginals()
    found: list[tuple[Ints, Floats, Floats]] = []
    for place, classes in enumerate(crf.classes_):
        numbers, shares = {label: number for number, label in enumerate(classes)}, marginals[crf.order_.index(place)]
        weights = np.zeros_like(shares)
        for row, example in enumerate(compress(examples, held.rows)):
            for labels, weight in example.items():
                if labels[place] is not None:
                    weights[row, numbers[labels[place]]] += weight
        settled = weights.any(axis=1)
        found.append((np.flatnonzero(held.rows)[settled], shares[settled], weights[settled]))
    return found
