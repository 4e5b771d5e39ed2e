"""Learn a correction to a photo model, from a few answers or from a whole archive.

Two things keep the rest of the model as it was. Only the labels that these photos have, or are said not to have, are
corrected. And the ridge is in coordinates where the model's own photos vary alike in all directions, so it is dear to
lean on what many photos share, and cheap to lean on what sets these ones apart.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy import sparse

from tuplet.core.arrays import Floats, Mask, Matrix
from tuplet.core.correction import CorrectionLoss, Strengths
from tuplet.core.likelihood import UNKNOWN
from tuplet.core.minibatch import BATCH, Minibatch
from tuplet.core.potentials import Potentials
from tuplet.core.solvers import Accelerated, Solution
from tuplet.estimators.fitting import counter
from tuplet.estimators.selection import held_out_rows
from tuplet.photos import wording
from tuplet.photos.model import PhotoModel
from tuplet.photos.training.archive import Archive
from tuplet.photos.training.geometry import trusting
from tuplet.photos.training.lessons import Lessons, photos_behind
from tuplet.photos.training.trained import Trained, held_out_answers
from tuplet.photos.training.vocabulary import Vocabulary
from tuplet.progress import SILENT, Progress

# A label's ridge grows with the photos that have already taught it, between these bounds. Captions are noisy, so
# theirs is firm. A correction is to be obeyed, also on photos like its own, so the label that it names has a slack one.
_RIDGE_PER_PHOTO = 0.003
_CAPTION_RIDGES, _CORRECTION_RIDGES, _DENIAL_RIDGES = (1.0, 10.0), (0.003, 0.3), (0.003, 0.1)
_LINK_RIDGE, _BIAS_RIDGE = 300.0, 200.0
_FLOOR = 3e-3  # the variance that directions are whitened down to
_INHERITED, _HANDICAP = 0.9, 2.0  # see `_with_heirs`
_MOST_EXACT = 2e7  # photos × labels. Past this the fit is by minibatches.
_TOLERANCE, _MOST_STEPS, _PASSES = 0.001, 100, 3


def continue_model(
    model: PhotoModel, vectors: Floats, archive: Archive, seed: int = 0, progress: Progress = SILENT
) -> Trained:
    """`model` must have the archive's labels, and `vectors` a row for each of its photos."""
    held_out = held_out_rows(archive.groups, seed)
    answers = []
    if held_out.any() and not held_out.all():
        rest = archive.of_rows(np.flatnonzero(~held_out).tolist())
        trial, _ = _corrected(model, vectors[~held_out], rest, seed, counter(progress, "Fitting a trial model"))
        examples = list(compress(archive.vocabulary.examples, held_out))
        answers = held_out_answers(trial, vectors[held_out], examples, list(archive.vocabulary.labels))
    corrected, solution = _corrected(model, vectors, archive, seed, counter(progress, "Fitting"))
    record = {
        "label_photos": {
            field.name: _label_photos(model, t, archive.vocabulary) for t, field in enumerate(model.chain)
        },
        "label_vectors": dict.fromkeys(model.fields, "ind"),
        "penalty": "ridge",
        "c1": _CAPTION_RIDGES[0],
        "c2": _LINK_RIDGE,
        "seed": seed,
        "solver": "minibatch" if solution.optimality is None else "accelerated",
        "history": [round(objective, 2) for objective in solution.history],
        "optimality": solution.optimality,
    }
    return Trained(replace(corrected, doubt=trusting(model.doubt, vectors), training=model.training | record), answers)


def _label_photos(model: PhotoModel, t: int, vocabulary: Vocabulary) -> list[int]:
    """For each class but the empty one, the photos that have taught it, before and now."""
    field, photos = model.chain[t], photos_behind(model, t)
    for label, count in vocabulary.labels[field.name].items():
        photos[wording.known(field, label)] += count
    return photos[1:].astype(int).tolist()


def _corrected(
    model: PhotoModel, vectors: Floats, archive: Archive, seed: int, on_step: Callable[[], None]
) -> tuple[PhotoModel, Solution]:
    lessons = Lessons.of(model, vectors, archive)
    start = _with_heirs(model, vectors, lessons)
    whitening = _whitening(model.spread)

    # The same scores, on the whitened and centred vectors.
    narrowed, colouring = start.narrowed(lessons.in_play), np.linalg.inv(whitening)
    biases = [bias + model.centre @ weights for bias, weights in zip(narrowed.biases, narrowed.weights, strict=True)]
    base = Potentials([colouring @ weights for weights in narrowed.weights], biases, narrowed.pairwise)
    places = range(len(model.chain))
    indicators = [_indicators(lessons, t) for t in places]
    features = (vectors - model.centre) @ whitening
    loss = CorrectionLoss(base, features, indicators, lessons.tuples, denials=lessons.denials)

    strengths = Strengths([_ridges(model, lessons, t) for t in places], _LINK_RIDGE, _BIAS_RIDGE)
    solver: Accelerated | Minibatch = Accelerated(_TOLERANCE, _MOST_STEPS)
    if len(vectors) * sum(map(len, lessons.in_play)) > _MOST_EXACT:
        solver = Minibatch(max(_PASSES * len(vectors) // BATCH, _MOST_STEPS), np.random.RandomState(seed))
    solution = solver(loss, loss.ridges(strengths), loss.start(), on_step)

    correction = loss.potentials(solution.blocks)
    for t, classes in enumerate(lessons.in_play):
        change = whitening @ correction.weights[t]
        start.weights[t][:, classes] += change
        start.biases[t][classes] += correction.biases[t] - model.centre @ change
        if t:
            start.pairwise[t - 1][np.ix_(lessons.in_play[t - 1], classes)] += correction.pairwise[t - 1]
    return replace(model, potentials=start), solution


def _with_heirs(model: PhotoModel, vectors: Floats, lessons: Lessons) -> Potentials:
    """A copy of the potentials, in which the user's new words take after the labels that they are to replace.

    A name or a local word tells the encoder little, so its scores are mostly noise. They move part of the way to the
    mean of those of the labels that its photos have now, less a handicap. The fit then has only a short way to go.
    """
    before = model.potentials
    weights, biases, pairwise = deepcopy((before.weights, before.biases, before.pairwise))
    for t, field in enumerate(model.chain):
        named = lessons.corrections.labels[:, t]
        for new in np.unique(named[named > len(model.training["label_photos"][field.name])]):
            photos = vectors[lessons.corrections.rows[named == new][:BATCH]]
            shares = model.distributions(photos).marginals()[t].mean(axis=0)
            # Views whose last axis is this field's classes.
            links = [*pairwise[max(t - 1, 0) : t], *(table.T for table in pairwise[t : t + 1])]
            for values in (weights[t], biases[t], *links):
                values[..., new] += _INHERITED * (values @ shares - values[..., new])
            biases[t][new] -= _INHERITED * _HANDICAP
    return Potentials(weights, biases, pairwise)


def _is_denied(lessons: Lessons, t: int) -> Mask:
    return np.count_nonzero(~lessons.denials.allowed[t], axis=0) > 0


def _indicators(lessons: Lessons, t: int) -> Matrix:
    """Label vectors that let only the labels that are named or denied change. The others' are zero."""
    changing, named = _is_denied(lessons, t), lessons.tuples.labels[:, t]
    changing[named[named != UNKNOWN]] = True
    return sparse.diags_array(changing.astype(np.float32), format="csr")


def _ridges(model: PhotoModel, lessons: Lessons, t: int) -> Floats:
    """The strength of the ridge on the weights of each class in play."""
    classes = lessons.in_play[t]
    earned = _RIDGE_PER_PHOTO * photos_behind(model, t)[classes]
    earned[0] = np.inf  # every photo has taught the empty label
    is_corrected = np.isin(classes, lessons.corrections.labels[:, t])
    ridges = np.where(is_corrected, earned.clip(*_CORRECTION_RIDGES), earned.clip(*_CAPTION_RIDGES))
    return np.where(_is_denied(lessons, t), earned.clip(*_DENIAL_RIDGES), ridges)


def _whitening(spread: Floats) -> Floats:
    """Shrinks each principal axis of variance v by √(floor / (v + floor)), and leaves all other directions be."""
    variances = np.square(spread).sum(axis=1)
    axes = spread / np.sqrt(np.maximum(variances, 1e-20))[:, None]
    removed = 1 - np.sqrt(_FLOOR / (variances + _FLOOR))
    return np.eye(spread.shape[1], dtype=np.float32) - (axes.T * removed) @ axes
