"""A trained photo model: from vectors to tuples."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tuplet.core.arrays import Floats, Mask
from tuplet.core.chain import Chain
from tuplet.core.potentials import Potentials
from tuplet.encoders.pretrained import Pretrained
from tuplet.photos.complete_tuples import complete_tuples
from tuplet.photos.fields import Field, chain_order
from tuplet.photos.labelling import Labelling, Shortlist
from tuplet.photos.likely_tuples import likely_tuples


@dataclass(frozen=True)
class Doubt:
    """Tells photos from screenshots, scans and blanks, by which prompts a picture is nearest to."""

    non_photos: Floats  # unit text vectors, a row each
    photos: Floats
    limit: float  # past this margin, a picture is uncertain

    def margins(self, vectors: Floats) -> Floats:
        """How much nearer each picture is to a prompt for something else than to a prompt for a photo."""
        nearest_non_photo = (vectors @ self.non_photos.T).max(axis=1)
        nearest_photo = (vectors @ self.photos.T).max(axis=1, initial=-1)
        return nearest_non_photo - nearest_photo

    def uncertain(self, vectors: Floats) -> Mask:
        return self.margins(vectors) > self.limit


@dataclass(frozen=True, repr=False)
class PhotoModel:
    """A chain CRF over a photo's fields, whose input is the photo's unit vector, of length d.

    The fields have two orders. Results list them as `fields` does, and the CRF links them as `chain` does.
    """

    encoder: Pretrained
    fields: dict[str, Field]
    potentials: Potentials  # in the order of `chain`
    centre: Floats  # (d,): the training photos' mean vector
    spread: Floats  # (r, d): their principal axes, each as long as their deviation along it
    doubt: Doubt
    training: dict[str, Any]  # settings and counts, for the record
    always_complete: bool = False  # as models of format 1 are, whose chances cannot say which fields to leave empty
    exact: bool = False  # whether it was fitted to the encoder's exact path, and so keeps to it

    def __repr__(self) -> str:
        return f"<PhotoModel: {self.summary()}>"

    def summary(self) -> str:
        """The number of labels in each field, and the encoder's name."""
        counts = ", ".join(f"{name}={len(field.labels)}" for name, field in self.fields.items())
        return f"labels ({counts}), encoder {self.encoder.name!r}"

    @cached_property
    def chain(self) -> list[Field]:
        """The fields, in the order in which they are linked."""
        return [self.fields[name] for name in chain_order(list(self.fields))]

    def place(self, name: str) -> int:
        """The place of a field in `chain`."""
        return chain_order(list(self.fields)).index(name)

    def with_field(self, field: Field) -> "PhotoModel":
        """A copy in which `field` takes the place of the one of its name."""
        return replace(self, fields=self.fields | {field.name: field})

    def distributions(self, vectors: Floats) -> Chain:
        """For each unit vector, the distribution over tuples of classes."""
        return self.potentials.chain([vectors] * len(self.fields))

    def label(
        self, vectors: Floats, k: int, given: Mapping[int, Mask] | None = None, complete: bool = False
    ) -> list[Labelling]:
        """For each unit vector, up to k tuples, and each field's likeliest labels.

        `given` has the classes that a fixed field may take, by the field's place in the chain. With `complete`, the
        tuples have a label in every field.
        """
        given = given or {}
        distributions = self.distributions(vectors).restrict(given)
        log_partition, marginals, _ = distributions.expectations(np.ones(len(vectors)), pairs=False)
        shortlists = list(map(Shortlist.of, self.chain, marginals))
        if complete or self.always_complete:
            tuples = complete_tuples(self.chain, distributions, log_partition, k)
        else:
            tuples = likely_tuples(self.chain, distributions, marginals, shortlists, k, given)
        listed = {field.name: shortlist.listed(field) for field, shortlist in zip(self.chain, shortlists, strict=True)}

        # From the chain's order of fields to that of the results.
        labellings: list[Labelling] = []
        for row, uncertain in enumerate(self.doubt.uncertain(vectors).tolist()):
            for scored in tuples[row]:
                scored["labels"] = {name: scored["labels"][name] for name in self.fields}
            fields = {name: listed[name][row] for name in self.fields}
            labellings.append({"uncertain": uncertain, "tuples": tuples[row], "fields": fields})
        return labellings
