"""What a model says of a photo: the shapes of the results, and each field's likeliest labels."""

from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np

from tuplet.core.arrays import Floats, Ints, largest
from tuplet.photos.fields import Field

_SHORTLISTED = 10  # labels per field, by share, whose chances are worked out
_LISTED = 5  # of those, in a result


class ScoredTuple(TypedDict):
    labels: dict[str, str | None]  # by field
    probability: float


class ScoredLabel(TypedDict):
    label: str
    probability: float


class Labelling(TypedDict):
    """What the model makes of one vector."""

    uncertain: bool  # whether the picture seems to be no photo, but a screenshot, a scan or a blank
    tuples: list[ScoredTuple]
    fields: dict[str, list[ScoredLabel]]
    answered: NotRequired[list[str]]  # where the user has answered: the fields that are theirs


class Annotation(Labelling):
    """One result of `annotate`."""

    image: str  # a file's path, or "<image KEY>"
    key: NotRequired[str | int]  # only of an image in memory: its place in the input, or its key in a mapping


class Match(TypedDict):
    """One result of `search`. `image` and `key` are as in `Annotation`."""

    image: str
    probability: float
    key: NotRequired[str | int]


class Shortlist(NamedTuple):
    """A field's m likeliest labels for each of n photos, the likeliest first. Each array has the shape (n, m)."""

    places: Ints  # in `Field.labels`
    shares: Floats
    chances: Floats

    @classmethod
    def of(cls, field: Field, marginals: Floats) -> "Shortlist":
        """The shortlist from the marginals of the field's classes, (n, classes)."""
        all_shares = field.shares(marginals)
        places = largest(all_shares, _SHORTLISTED)
        shares = np.take_along_axis(all_shares, places, axis=1)
        chances = field.chances(shares, field.first_classes[places])
        chances = np.where(shares > 0, chances, 0.0)  # a label that `given` rules out
        order = np.lexsort((-shares, -chances))  # by chance, and then by share
        return cls(
            places=np.take_along_axis(places, order, axis=1),
            shares=np.take_along_axis(shares, order, axis=1),
            chances=np.take_along_axis(chances, order, axis=1),
        )

    def listed(self, field: Field) -> list[list[ScoredLabel]]:
        """For each photo, the labels that its result lists for this field."""
        labels = field.labels
        all_places = self.places[:, :_LISTED].tolist()
        all_chances = rounded(self.chances[:, :_LISTED])
        listed: list[list[ScoredLabel]] = []
        for places, chances in zip(all_places, all_chances, strict=True):
            pairs = zip(places, chances, strict=True)
            listed.append([{"label": labels[place], "probability": chance} for place, chance in pairs if chance > 0])
        return listed


def rounded(probabilities: Floats | float) -> Any:
    """Probabilities to four significant digits: a Python float, or nested lists of them in the array's shape."""
    exact = np.asarray(probabilities, dtype=float)
    exponents = np.floor(np.log10(exact.clip(1e-300)))
    scale = 10.0 ** (3 - exponents)
    return (np.rint(exact * scale) / scale).tolist()
