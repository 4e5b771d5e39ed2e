"""Give a trained model classes that no photo taught it, from their text vectors alone.

Let T be the centred text vectors of a field's classes, W their weights, s the strength of the field's prior, and t the
centred text vector of a new class. The *blend* α is the ridge regression of t on T, shifted to sum to 1. The new class
has the weights Wα + s (t − Tα): that blend of the old classes, and the prior on whatever they cannot express.
Its bias and its links to the neighbouring fields are the same blend of the old ones.
"""

from dataclasses import replace

import numpy as np

from tuplet.core.arrays import Floats
from tuplet.core.potentials import Potentials
from tuplet.photos.model import PhotoModel
from tuplet.photos.prompts import centred

_RIDGE = 0.3  # of the regression, against the text vectors' mean squared length
_NEIGHBOURS = 1000  # the commonest classes, which the regression rests on


def with_classes(model: PhotoModel, name: str, labels: list[str], text: Floats, bonus: float) -> PhotoModel:
    """The model with a new class in the field `name` for each label.

    `text` has their unit text vectors, a row each, and `bonus` is added to their biases.
    """
    field = model.fields[name]
    old_text = centred(field.text)[: _NEIGHBOURS + 1]
    new_text = centred(text, among=field.text)
    blend = _blend(old_text, new_text)
    prior = field.strength * (new_text.T - old_text.T @ blend)

    t = model.place(name)
    weights = list(model.potentials.weights)
    biases = list(model.potentials.biases)
    pairwise = list(model.potentials.pairwise)
    weights[t] = np.hstack([weights[t], _blended(weights[t], blend) + prior])
    # The prior scores a photo's difference from the mean photo.
    biases[t] = np.append(biases[t], _blended(biases[t], blend) - model.centre @ prior + bonus)
    if t > 0:  # the field's classes are the columns of the link before it
        pairwise[t - 1] = np.hstack([pairwise[t - 1], _blended(pairwise[t - 1], blend)])
    if t < len(pairwise):  # and the rows of the link after it
        pairwise[t] = np.vstack([pairwise[t], _blended(pairwise[t].T, blend).T])

    longer = replace(
        field, classes=field.classes + labels, shown=[*field.shown, *labels], text=np.vstack([field.text, text])
    )
    return replace(model.with_field(longer), potentials=Potentials(weights, biases, pairwise))


def _blend(old_text: Floats, new_text: Floats) -> Floats:
    """α, of shape (old classes, new classes). Each column sums to 1."""
    kernel = old_text @ old_text.T
    ridge = _RIDGE * np.trace(kernel) / len(kernel) + 1e-6
    blend = np.linalg.solve(kernel + ridge * np.eye(len(kernel)), old_text @ new_text.T)
    # What is missing from 1 is spread over the old classes. The empty class gets none, unless it is the only one.
    first = 1 if len(blend) > 1 else 0
    blend[first:] += (1 - blend.sum(axis=0)) / (len(blend) - first)
    return blend.astype(np.float32)


def _blended(values: Floats, blend: Floats) -> Floats:
    """The new classes' values, from those of the old ones, which run along the last axis."""
    return values[..., : len(blend)] @ blend
