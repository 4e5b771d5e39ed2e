"""What a model says of a photo."""

from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np

from tuplet.core.arrays import Floats, Ints, largest
from tuplet.photos.fields import Field

_WEIGHED = 10  # labels per field, by share, whose chances are worked out
_LISTED = 5  # of those, in a result


class ScoredTuple(TypedDict):
    labels: dict[str, str | None]
    probability: float


class ScoredLabel(TypedDict):
    label: str
    probability: float


class Labelling(TypedDict):
    uncertain: bool
    tuples: list[ScoredTuple]
    fields: dict[str, list[ScoredLabel]]
    answered: NotRequired[list[str]]  # where the user has answered: the fields that are theirs


class Shortlist(NamedTuple):
    """A field's likeliest labels for each photo, the likeliest first. All three have the shape (n, m)."""

    places: Ints  # in `Field.labels`
    shares: Floats
    chances: Floats

    @classmethod
    def of(cls, field: Field, marginals: Floats) -> "Shortlist":
        shares = field.shares(marginals)
        places = largest(shares, _WEIGHED)
        shares = np.take_along_axis(shares, places, axis=1)
        chances = field.chances(shares, field.first_classes[places]) * (shares > 0)
        order = np.lexsort((-shares, -chances))
        return cls(*(np.take_along_axis(values, order, axis=1) for values in (places, shares, chances)))

    def listed(self, field: Field) -> list[list[ScoredLabel]]:
        labels = field.labels
        rows = zip(self.places[:, :_LISTED].tolist(), rounded(self.chances[:, :_LISTED]), strict=True)
        return [
            [
                {"label": labels[place], "probability": chance}
                for place, chance in zip(places, chances, strict=True)
                if chance > 0
            ]
            for places, chances in rows
        ]


def rounded(probabilities: Floats) -> Any:
    """As Python's numbers or lists of them, with four significant digits."""
    exact = np.asarray(probabilities, dtype=float)
    scale = 10.0 ** (3 - np.floor(np.log10(exact.clip(1e-300))))
    return (np.rint(exact * scale) / scale).tolist()
