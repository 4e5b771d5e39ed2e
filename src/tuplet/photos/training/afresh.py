"""Fit a photo model to vectors and their tuples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from tuplet.core.arrays import Floats, row_blocks
from tuplet.estimators.chain_crf import ChainCRF
from tuplet.estimators.selection import held_out_rows
from tuplet.photos.calibration import IDENTITY, fit_calibration
from tuplet.photos.fields import Field, chain_order
from tuplet.photos.model import Labelling, PhotoModel
from tuplet.photos.prompts import SCENERY, centred, prompts
from tuplet.photos.training.label_vectors import COMBO, DEFAULT_KIND, LabelVectors, Part, describe
from tuplet.photos.training.vocabulary import Example
from tuplet.progress import SILENT, Progress

_PRIOR_START = 100.0  # CLIP-family models train at about this scale. The fit learns each field's own.
_SURE = 0.98  # of the training photos, at the least, are not uncertain


class Trained(NamedTuple):
    model: PhotoModel
    held_out: list[tuple[Labelling, Example]]  # answers of a model that never saw these photos, and their tuples


def train_model(
    vectors: Floats,
    examples: Sequence[Example],
    groups: Sequence[int],
    source: LabelVectors,
    kinds: Mapping[str, list[Part]],
    *,
    prior: bool = True,
    penalty: str = "ridge",
    seed: int = 0,
    progress: Progress = SILENT,
) -> Trained:
    """`kinds` has an entry for each field, in the order of the examples' labels."""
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
    lines = [fit_calibration(shares[:, 1:], truth[:, 1:] > 0) for shares, truth in _held_out(crf, vectors, examples)]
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
    scenery = source.encoder.encode_text(SCENERY)
    model = PhotoModel(source.encoder.model, fields, crf.potentials_, vectors.mean(axis=0), scenery, 0.0, record)
    # An archive of scans or landscapes sets its own bar. One far from any is not made to doubt its own photos.
    emptiness = np.concatenate([model.emptiness(vectors[rows]) for rows in row_blocks(*vectors.shape)])
    model = replace(
        model, most_emptiness=float(max(np.quantile(emptiness, _SURE, method="higher"), np.median(emptiness) / 3))
    )
    if (held := crf.held_out_) is None:
        return Trained(model, [])
    answers = replace(model, potentials=held.potentials).label(vectors[held.rows], k=5)
    return Trained(model, list(zip(answers, compress(examples, held.rows), strict=True)))


def field_scores(crf: ChainCRF, vectors: Floats, examples: Sequence[Example]) -> list[float]:
    """Each field's held-out log-likelihood, which ranks label vectors with less noise than precision does."""
    scores = [float((truth * np.log(shares + 1e-30)).sum()) for shares, truth in _held_out(crf, vectors, examples)]
    return scores or [0.0] * len(crf.fields_)


def _held_out(crf: ChainCRF, vectors: Floats, examples: Sequence[Example]) -> list[tuple[Floats, Floats]]:
    """By field: the trial model's marginals and the tuples' weights, over the held-out photos that settle the field."""
    if (held := crf.held_out_) is None:
        return []
    marginals, found = held.potentials.chain([vectors[held.rows]] * len(crf.fields_)).marginals(), []
    for place, classes in enumerate(crf.classes_):
        numbers, shares = {label: number for number, label in enumerate(classes)}, marginals[crf.order_.index(place)]
        weights = np.zeros_like(shares)
        for row, example in enumerate(compress(examples, held.rows)):
            for labels, weight in example.items():
                if labels[place] is not None:
                    weights[row, numbers[labels[place]]] += weight
        settled = weights.any(axis=1)
        found.append((shares[settled], weights[settled]))
    return found
