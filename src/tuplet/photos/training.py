"""Fit a photo model to vectors and their captions' tuples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from tuplet.core.arrays import Floats, Mask
from tuplet.estimators.chain_crf import ChainCRF, HeldOut
from tuplet.estimators.selection import held_out_rows
from tuplet.photos.calibration import IDENTITY, fit_calibration
from tuplet.photos.fields import CHAIN, FIELDS
from tuplet.photos.label_vectors import COMBO, DEFAULT_KIND, PROMPTS, LabelVectors, Part, describe
from tuplet.photos.model import Labelling, PhotoModel
from tuplet.photos.vocabulary import Example
from tuplet.progress import Progress

_PRIOR_START = 100.0  # CLIP-family models train at about this scale. The fit learns each field's own.


class Trained(NamedTuple):
    model: PhotoModel
    held_out: list[
        tuple[Labelling, Example]
    ]  # answers of a model that never saw these photos, and their captions' tuples


def train_model(
    vectors: Floats,
    examples: Sequence[Example],
    groups: Sequence[int],
    source: LabelVectors,
    kinds: Mapping[str, list[Part]],
    *,
    prior: bool,
    penalty: str,
    seed: int,
    progress: Progress,
) -> Trained:
    classes = {name: source.vocabulary.classes(name) for name in FIELDS}
    # SER is counted from tuples, so it must not see those that will judge it. ChainCRF draws this same split.
    source.examples = [example for example, held in zip(examples, held_out_rows(groups, seed), strict=True) if not held]

    def fit(kinds: Mapping[str, list[Part]]) -> ChainCRF:
        crf = ChainCRF(
            penalty,
            order=[FIELDS.index(name) for name in CHAIN],
            classes=list(classes.values()),
            label_vectors=[source.matrix(name, kinds[name]) for name in FIELDS],
            prior=[_PRIOR_START * source.text[name].T for name in FIELDS] if prior else None,
            random_state=seed,
        )
        return crf.fit(vectors, examples, groups=groups, progress=progress)

    if open_fields := [name for name in FIELDS if kinds[name] == [COMBO]]:
        candidates: list[Any] = [kind.split("+") for kind in (DEFAULT_KIND, "ind", "ser", "text")] + [["scwr"]] * bool(
            source.words
        )
        scores = []
        for parts in candidates:
            progress.note(f"Trying the label vectors {describe(parts)}.")
            scores.append(
                _field_scores(fit({**kinds, **dict.fromkeys(open_fields, parts)}).held_out_, vectors, examples, classes)
            )
        kinds = {
            **kinds,
            **{name: candidates[np.argmax([score[name] for score in scores])] for name in open_fields},
        }

    crf = fit(kinds)
    record = {
        "label_vectors": {name: describe(kinds[name]) for name in FIELDS},
        "prompts": PROMPTS,
        "prior_strengths": {name: _PRIOR_START * s for name, s in zip(FIELDS, crf.prior_strengths_, strict=True)},
        "penalty": penalty,
        "c1": crf.c1_,
        "c2": crf.c2_,
        "seed": seed,
        "iterations": crf.n_iter_,
        "optimality": crf.optimality_,
    }
    model = PhotoModel(source.encoder.model, classes, crf.potentials_, dict.fromkeys(FIELDS, IDENTITY), record)
    if (held := crf.held_out_) is None:
        return Trained(model, [])
    calibration = {
        name: fit_calibration(marginals[:, 1:], weights[:, 1:] > 0)
        for name, (marginals, weights) in _marginals_and_truth(held, vectors, examples, classes).items()
    }
    model = replace(model, calibration=calibration)
    answers = replace(model, potentials=held.potentials).label(vectors[held.rows], k=5)
    return Trained(model, list(zip(answers, _chosen(examples, held.rows), strict=True)))


def _chosen(examples: Sequence[Example], rows: Mask) -> list[Example]:
    return list(compress(examples, rows))


def _marginals_and_truth(
    held: HeldOut, vectors: Floats, examples: Sequence[Example], classes: Mapping[str, list[str]]
) -> dict[str, tuple[Floats, Floats]]:
    """For each field, two (photos, classes) arrays over the held-out photos whose captions settle that field."""
    found = {}
    for name, marginals in zip(
        CHAIN, held.potentials.chain([vectors[held.rows]] * len(CHAIN)).marginals(), strict=True
    ):
        numbers = {label: number for number, label in enumerate(classes[name])}
        weights = np.zeros_like(marginals)
        for row, example in enumerate(_chosen(examples, held.rows)):
            for labels, weight in example.items():
                if (label := labels[FIELDS.index(name)]) is not None:
                    weights[row, numbers[label]] += weight
        settled = weights.any(axis=1)
        found[name] = marginals[settled], weights[settled]
    return found


def _field_scores(
    held: HeldOut | None, vectors: Floats, examples: Sequence[Example], classes: Mapping[str, list[str]]
) -> dict[str, float]:
    """Each field's held-out log-likelihood, which ranks label vectors with less noise than precision does."""
    if held is None:
        return dict.fromkeys(FIELDS, 0.0)
    found = _marginals_and_truth(held, vectors, examples, classes)
    return {name: float((weights * np.log(marginals + 1e-30)).sum()) for name, (marginals, weights) in found.items()}
