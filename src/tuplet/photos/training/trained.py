"""What a fit gives back."""

from collections.abc import Sequence
from typing import NamedTuple

from tuplet.core.arrays import Floats, row_blocks
from tuplet.photos.labelling import Labelling
from tuplet.photos.model import PhotoModel
from tuplet.photos.training.vocabulary import Example

HeldOut = list[tuple[Labelling, Example]]  # answers of a model that never saw these photos, and their tuples


class Trained(NamedTuple):
    model: PhotoModel
    held_out: HeldOut


def held_out_answers(trial: PhotoModel, vectors: Floats, examples: Sequence[Example], names: Sequence[str]) -> HeldOut:
    """Complete tuples, for the photos that have any of their own. `names` are the fields of those, in order."""
    answers = []
    for rows in row_blocks(len(vectors), sum(len(field.classes) for field in trial.chain)):
        answers += trial.label(vectors[rows], k=5, complete=True)
    places = [names.index(name) for name in trial.fields]
    return [
        (answer, {tuple(labels[place] for place in places): weight for labels, weight in example.items()})
        for answer, example in zip(answers, examples, strict=True)
        if example
    ]
