"""Learn a correction to a photo model, from a few answers or from a whole archive.

With x a photo's vector, c the mean of the starting model's photos and A their whitening, a field's scores become

    the starting model's scores + (x − c) A ΔW + Δb

and each pairwise table gains a ΔP. All three changes have a ridge. Two things keep the rest of the model as it was.
Only the labels that these photos have, or are said not to have, are corrected. And after whitening, the model's own
photos vary alike in all directions, so it is dear to lean on what many photos share, and cheap to lean on what sets
these ones apart.

As in `targets`, t is a field's place in the model's chain.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Ints, Mask, Matrix
from tuplet.core.correction import CorrectionLoss, Strengths
from tuplet.core.likelihood import UNKNOWN
from tuplet.core.minibatch import BATCH, Minibatch
from tuplet.core.potentials import Potentials
from tuplet.core.solvers import Accelerated, Solution
from tuplet.estimators.fitting import StepCounter
from tuplet.estimators.selection import held_out_rows
from tuplet.photos import wording
from tuplet.photos.fields import Field
from tuplet.photos.model import PhotoModel
from tuplet.photos.training.examples import Archive
from tuplet.photos.training.held_out import HeldOut, Trained, label_held_out
from tuplet.photos.training.label_kinds import INDICATORS
from tuplet.photos.training.photo_statistics import with_limit_above
from tuplet.photos.training.targets import Targets
from tuplet.photos.training.vocabulary import Vocabulary
from tuplet.progress import SILENT, Progress

# A label's ridge grows with the photos that have already taught it, between these bounds. Captions are noisy, so
# theirs is firm. A correction is to be obeyed, also on photos like its own, so the label that it names has a slack one.
_RIDGE_PER_PHOTO = 0.003
_CAPTION_RIDGES = (1.0, 10.0)
_CORRECTION_RIDGES = (0.003, 0.3)
_DENIAL_RIDGES = (0.003, 0.1)
_PAIRWISE_RIDGE = 300.0
_BIAS_RIDGE = 200.0

_VARIANCE_FLOOR = 3e-3  # the variance that directions are whitened down to
_WARM_START_SHARE, _WARM_START_HANDICAP = 0.9, 2.0  # see `_warm_start`

_MOST_FULL_BATCH = 2e7  # photos × labels. Past this the fit is by minibatches.
_TOLERANCE = 0.001
_STEPS = 100  # the most on the full batch, and the least by minibatches
_MINIBATCH_PASSES = 3


def continue_model(
    model: PhotoModel, vectors: Floats, archive: Archive, seed: int = 0, progress: Progress = SILENT
) -> Trained:
    """The corrected model. `model` must have the archive's labels, and `vectors` a row for each of its photos."""
    held_out = _try_on_held_out(model, vectors, archive, seed, progress)
    potentials, solution = _fit(model, vectors, archive, seed, progress, "Fitting")
    record = {
        "label_photos": {field.name: _photos_after(model, field, archive.vocabulary) for field in model.chain},
        "label_vectors": dict.fromkeys(model.fields, INDICATORS),
        "penalty": "ridge",
        "c1": _CAPTION_RIDGES[0],
        "c2": _PAIRWISE_RIDGE,
        "seed": seed,
        "solver": "minibatch" if solution.optimality is None else "accelerated",
        "history": [round(objective, 2) for objective in solution.history],
        "optimality": solution.optimality,
    }
    doubt = with_limit_above(model.doubt, vectors)
    return Trained(replace(model, potentials=potentials, doubt=doubt, training=model.training | record), held_out)


def _try_on_held_out(model: PhotoModel, vectors: Floats, archive: Archive, seed: int, progress: Progress) -> HeldOut:
    """Fit a trial model without some of the photos, and label those with it."""
    is_held_out = held_out_rows(archive.groups, seed)
    if is_held_out.all() or not is_held_out.any():
        return []
    rest = archive.of_rows(np.flatnonzero(~is_held_out).tolist())
    potentials, _ = _fit(model, vectors[~is_held_out], rest, seed, progress, "Fitting a trial model")
    trial = replace(model, potentials=potentials)
    examples = list(compress(archive.vocabulary.examples, is_held_out))
    return label_held_out(trial, vectors[is_held_out], examples, list(archive.vocabulary.labels))


def _fit(
    model: PhotoModel, vectors: Floats, archive: Archive, seed: int, progress: Progress, stage: str
) -> tuple[Potentials, Solution]:
    """The model's potentials with the correction added, and the solver's account of it."""
    targets = Targets.of(model, vectors, archive)
    potentials = _warm_start(model, vectors, targets)
    places = range(len(model.chain))

    whitening = _whitening(model.spread)
    features = (vectors - model.centre) @ whitening
    base = _whitened(potentials.narrowed(targets.active), model.centre, whitening)
    indicators = [_indicators(targets, t) for t in places]
    loss = CorrectionLoss(base, features, indicators, targets.tuples, denials=targets.denials)
    strengths = Strengths([_ridges(model, targets, t) for t in places], _PAIRWISE_RIDGE, _BIAS_RIDGE)

    solver = _solver(len(vectors), sum(map(len, targets.active)), seed)
    with StepCounter(progress, stage) as on_step:
        solution = solver(loss, loss.ridges(strengths), loss.start(), on_step)

    _add_correction(potentials, loss.potentials(solution.blocks), targets.active, model.centre, whitening)
    return potentials, solution


def _solver(n_photos: int, n_classes: int, seed: int) -> Accelerated | Minibatch:
    if n_photos * n_classes <= _MOST_FULL_BATCH:
        return Accelerated(_TOLERANCE, _STEPS)
    return Minibatch(max(_MINIBATCH_PASSES * n_photos // BATCH, _STEPS), np.random.RandomState(seed))


def _warm_start(model: PhotoModel, vectors: Floats, targets: Targets) -> Potentials:
    """A copy of the potentials, in which the user's new words take after the labels that they are to replace.

    A name or a local word tells the encoder little, so its scores are mostly noise. They move part of the way to the
    mean of those of the labels that its photos have now, less a handicap. The fit then has only a short way to go.
    """
    before = model.potentials
    potentials = Potentials(*deepcopy((before.weights, before.biases, before.pairwise)))
    for t, field in enumerate(model.chain):
        corrected = targets.corrections.labels[:, t]
        last_trained_class = len(model.training["label_photos"][field.name])
        for new_class in np.unique(corrected[corrected > last_trained_class]):
            rows = targets.corrections.rows[corrected == new_class][:BATCH]
            marginals = model.distributions(vectors[rows]).marginals()[t].mean(axis=0)
            for scores in _scores_of_field(potentials, t):
                scores[..., new_class] += _WARM_START_SHARE * (scores @ marginals - scores[..., new_class])
            potentials.biases[t][new_class] -= _WARM_START_SHARE * _WARM_START_HANDICAP
    return potentials


def _scores_of_field(potentials: Potentials, t: int) -> list[Floats]:
    """Views of every array that scores a field, each with the field's classes on its last axis."""
    views = [potentials.weights[t], potentials.biases[t]]
    if t > 0:
        views.append(potentials.pairwise[t - 1])
    if t < len(potentials.pairwise):
        views.append(potentials.pairwise[t].T)
    return views


def _whitening(spread: Floats) -> Floats:
    """A, which shrinks each principal axis of variance v by √(floor / (v + floor)), and leaves other directions be."""
    variances = np.square(spread).sum(axis=1)
    axes = spread / np.sqrt(np.maximum(variances, 1e-20))[:, None]
    removed = 1 - np.sqrt(_VARIANCE_FLOOR / (variances + _VARIANCE_FLOOR))
    return np.eye(spread.shape[1], dtype=np.float32) - (axes.T * removed) @ axes


def _whitened(potentials: Potentials, centre: Floats, whitening: Floats) -> Potentials:
    """The potentials that give (x − c) A the scores that these give x."""
    inverse = np.linalg.inv(whitening)
    biases = [bias + centre @ weights for bias, weights in zip(potentials.biases, potentials.weights, strict=True)]
    return Potentials([inverse @ weights for weights in potentials.weights], biases, potentials.pairwise)


def _add_correction(
    potentials: Potentials, correction: Potentials, active: Sequence[Ints], centre: Floats, whitening: Floats
) -> None:
    """Add, in place, a correction that scores the active classes on (x − c) A."""
    for t, classes in enumerate(active):
        weights = whitening @ correction.weights[t]
        potentials.weights[t][:, classes] += weights
        potentials.biases[t][classes] += correction.biases[t] - centre @ weights
        if t > 0:
            potentials.pairwise[t - 1][np.ix_(active[t - 1], classes)] += correction.pairwise[t - 1]


def _is_denied(targets: Targets, t: int) -> Mask:
    """Whether some photo is said not to be each active class."""
    return np.count_nonzero(~targets.denials.allowed[t], axis=0) > 0


def _indicators(targets: Targets, t: int) -> Matrix:
    """Label vectors that let only the labels that are named or denied change. The others' are zero."""
    may_change = _is_denied(targets, t)
    named = targets.tuples.labels[:, t]
    may_change[named[named != UNKNOWN]] = True
    return sparse.diags_array(may_change.astype(np.float32), format="csr")


def _ridges(model: PhotoModel, targets: Targets, t: int) -> Floats:
    """The strength of the ridge on the weights of each active class."""
    classes = targets.active[t]
    unbounded = _RIDGE_PER_PHOTO * _photos_before(model, model.chain[t])[classes]
    unbounded[0] = np.inf  # every photo has taught the empty label
    is_corrected = np.isin(classes, targets.corrections.labels[:, t])
    ridges = np.where(is_corrected, unbounded.clip(*_CORRECTION_RIDGES), unbounded.clip(*_CAPTION_RIDGES))
    return np.where(_is_denied(targets, t), unbounded.clip(*_DENIAL_RIDGES), ridges)


def _photos_before(model: PhotoModel, field: Field) -> Floats:
    """How many photos have taught each of a field's classes. The record leaves out the empty one, and later ones."""
    recorded = model.training["label_photos"][field.name]
    photos = np.zeros(len(field.classes), np.float32)
    photos[1 : 1 + len(recorded)] = recorded
    return photos


def _photos_after(model: PhotoModel, field: Field, vocabulary: Vocabulary) -> list[int]:
    """The record of each label's photos, with this archive's added."""
    photos = _photos_before(model, field)
    for label, count in vocabulary.labels[field.name].items():
        photos[wording.known(field, label)] += count
    return photos[1:].astype(int).tolist()
