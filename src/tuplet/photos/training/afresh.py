"""Fit a new photo model, a chain CRF, to photos' vectors and their tuples."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple, TypeAlias

import numpy as np

from tuplet.core.arrays import Floats, Ints
from tuplet.estimators.chain_crf import ChainCRF
from tuplet.estimators.selection import held_out_rows
from tuplet.photos.calibration import IDENTITY, fit_calibration
from tuplet.photos.fields import Field, chain_order
from tuplet.photos.model import PhotoModel
from tuplet.photos.prompts import prompts
from tuplet.photos.training.held_out import Trained, label_held_out
from tuplet.photos.training.label_kinds import COMBO
from tuplet.photos.training.label_vectors import LabelVectors, Part, describe
from tuplet.photos.training.photo_statistics import new_doubt, principal_spread, with_limit_above
from tuplet.photos.training.vocabulary import Example
from tuplet.progress import SILENT, Progress

_PRIOR_START = 100.0  # CLIP-family models train at about this scale. The fit learns each field's own.

_Kinds: TypeAlias = Mapping[str, list[Part]]  # each field's label vectors


class _HeldOutField(NamedTuple):
    """One field, on the m held-out photos for which it is known."""

    rows: Ints  # (m,)
    marginals: Floats  # (m, classes): those of the trial model, which has not seen these photos
    weights: Floats  # (m, classes): those of the photos' own tuples


def train_model(
    vectors: Floats,
    examples: Sequence[Example],
    groups: Sequence[int],
    source: LabelVectors,
    kinds: _Kinds,
    *,
    coverage: Sequence[float] | None = None,
    prior: bool = True,
    penalty: str = "ridge",
    seed: int = 0,
    progress: Progress = SILENT,
) -> Trained:
    """A new model of photos with these vectors and examples. `groups` and `coverage` are as in `Archive`.

    kinds: each field's label vectors, with the fields in the order of the examples' labels.
    prior: whether the scores start from the encoder's zero-shot ones.
    """
    names = list(kinds)
    # SER is counted from tuples, so it must not see those that will judge it. ChainCRF draws this same split.
    source.examples = list(compress(examples, ~held_out_rows(groups, seed)))

    def fit(kinds: _Kinds) -> ChainCRF:
        crf = ChainCRF(
            penalty,
            order=[names.index(name) for name in chain_order(names)],
            classes=[source.vocabulary.classes(name) for name in names],
            label_vectors=[source.matrix(name, kinds[name]) for name in names],
            prior=[_PRIOR_START * source.centred_text(name).T for name in names] if prior else None,
            random_state=seed,
        )
        return crf.fit(vectors, examples, groups=groups, progress=progress)

    def score(kinds: _Kinds) -> list[float]:
        return _log_likelihoods(fit(kinds), vectors, examples)

    kinds = _with_best_for_combo(kinds, source.combo_candidates(), score, progress)
    crf = fit(kinds)

    calibrations = _calibrations(crf, vectors, examples, coverage)
    centre = vectors.mean(axis=0)
    model = PhotoModel(
        encoder=source.encoder.model,
        fields=_fields(crf, names, source, calibrations),
        potentials=crf.potentials_,
        centre=centre,
        spread=principal_spread(vectors, centre),
        doubt=with_limit_above(new_doubt(source.encoder), vectors),
        training=_record(crf, kinds, source, penalty, seed),
    )
    if crf.held_out_ is None:
        return Trained(model, [])
    trial = replace(model, potentials=crf.held_out_.potentials)
    is_held_out = crf.held_out_.rows
    return Trained(model, label_held_out(trial, vectors[is_held_out], list(compress(examples, is_held_out)), names))


def _with_best_for_combo(
    kinds: _Kinds, candidates: Sequence[list[Part]], score: Callable[[_Kinds], list[float]], progress: Progress
) -> _Kinds:
    """`kinds`, with each "combo" replaced by the candidate that scores best in that field. Each costs one fit."""
    undecided = [name for name, parts in kinds.items() if parts == [COMBO]]
    if not undecided:
        return kinds
    scores = []
    for parts in candidates:
        progress.note(f"Trying the label vectors {describe(parts)}.")
        scores.append(score({**kinds, **dict.fromkeys(undecided, parts)}))
    best = dict(zip(kinds, np.argmax(scores, axis=0), strict=True))
    return {**kinds, **{name: candidates[best[name]] for name in undecided}}


def _log_likelihoods(crf: ChainCRF, vectors: Floats, examples: Sequence[Example]) -> list[float]:
    """Each field's held-out log-likelihood, which ranks label vectors with less noise than precision does."""
    fields = _held_out_fields(crf, vectors, examples)
    if not fields:
        return [0.0] * len(crf.fields_)
    return [float((field.weights * np.log(field.marginals + 1e-30)).sum()) for field in fields]


def _calibrations(
    crf: ChainCRF, vectors: Floats, examples: Sequence[Example], coverage: Sequence[float] | None
) -> list[Sequence[float]]:
    """For each field, the slope and intercept that turn a label's marginal into the chance that it applies."""
    fields = _held_out_fields(crf, vectors, examples)
    if not fields:
        return [IDENTITY] * len(crf.fields_)
    covered = np.ones(len(vectors)) if coverage is None else np.array(coverage)
    # Column 0 is the empty label, which has no chance of its own.
    return [fit_calibration(field.marginals[:, 1:], field.weights[:, 1:] > 0, covered[field.rows]) for field in fields]


def _held_out_fields(crf: ChainCRF, vectors: Floats, examples: Sequence[Example]) -> list[_HeldOutField]:
    """An entry for each field, or none if there were too few photos to hold some out."""
    if crf.held_out_ is None:
        return []
    rows = np.flatnonzero(crf.held_out_.rows)
    chain = crf.held_out_.potentials.chain([vectors[rows]] * len(crf.fields_))
    marginals_in_chain_order = chain.marginals()
    fields = []
    for place, classes in enumerate(crf.classes_):
        marginals = marginals_in_chain_order[crf.order_.index(place)]
        numbers = {label: number for number, label in enumerate(classes)}
        weights = np.zeros_like(marginals)
        for at, row in enumerate(rows.tolist()):
            for labels, weight in examples[row].items():
                if labels[place] is not None:
                    weights[at, numbers[labels[place]]] += weight
        is_known = weights.any(axis=1)
        fields.append(_HeldOutField(rows[is_known], marginals[is_known], weights[is_known]))
    return fields


def _fields(
    crf: ChainCRF, names: Sequence[str], source: LabelVectors, calibrations: Sequence[Sequence[float]]
) -> dict[str, Field]:
    fields = {}
    for place, name in enumerate(names):
        classes = crf.classes_[place].tolist()
        strength = _PRIOR_START * crf.prior_strengths_[place]
        fields[name] = Field(name, classes, list(classes), source.text[name], strength, calibrations[place], {})
    return fields


def _record(crf: ChainCRF, kinds: _Kinds, source: LabelVectors, penalty: str, seed: int) -> dict[str, object]:
    """What the model file says of its training."""
    return {
        "label_vectors": {name: describe(parts) for name, parts in kinds.items()},
        "label_photos": {name: list(source.vocabulary.labels[name].values()) for name in kinds},
        "prompts": {name: prompts(name) for name in kinds},
        "penalty": penalty,
        "c1": crf.c1_,
        "c2": crf.c2_,
        "seed": seed,
        "solver": crf.solver_,
        "history": [round(objective, 2) for objective in crf.history_],
        "optimality": crf.optimality_,
    }
