"""What a fit gives back: the model, and a trial model's answers for the held-out photos."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from tuplet.core.arrays import Floats, row_blocks
from tuplet.photos.labelling import Labelling
from tuplet.photos.model import PhotoModel
from tuplet.photos.training.vocabulary import Example

HeldOut: TypeAlias = list[tuple[Labelling, Example]]  # for each photo, what the trial model gives, and its own tuples


class Trained(NamedTuple):
    model: PhotoModel
    held_out: HeldOut


def label_held_out(trial: PhotoModel, vectors: Floats, examples: Sequence[Example], fields: Sequence[str]) -> HeldOut:
    """The five best complete tuples of each photo that has tuples of its own, beside those.

    The examples' labels come in the order of `fields`, and are put in the order of the model's.
    """
    n_classes = sum(len(field.classes) for field in trial.chain)
    labellings = []
    for rows in row_blocks(len(vectors), n_classes):
        labellings += trial.label(vectors[rows], k=5, complete=True)
    places = [fields.index(name) for name in trial.fields]
    return [
        (labelling, _reordered(example, places))
        for labelling, example in zip(labellings, examples, strict=True)
        if example
    ]


def _reordered(example: Example, places: Sequence[int]) -> Example:
    return {tuple(labels[place] for place in places): weight for labels, weight in example.items()}
