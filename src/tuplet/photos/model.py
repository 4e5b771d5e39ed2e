"""A trained photo model: from vectors to tuples, with NumPy alone."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from math import exp, inf
from typing import Any, TypedDict

import numpy as np

from tuplet.core.arrays import Floats, Mask
from tuplet.core.chain import Chain
from tuplet.core.potentials import Potentials
from tuplet.encoders.pretrained import Pretrained
from tuplet.errors import InputError
from tuplet.io.model_file import ModelFile
from tuplet.photos.calibration import calibrated
from tuplet.photos.fields import CHAIN, EMPTY, FIELDS, check_field
from tuplet.text.lemmas import lemma

KIND = "annotator"
_LISTED = 5  # labels per field in a result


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


@dataclass(frozen=True)
class PhotoModel:
    encoder: Pretrained
    classes: dict[str, list[str]]  # by field, starting with EMPTY
    potentials: Potentials
    calibration: dict[str, tuple[float, float]]
    training: dict[str, Any]  # settings and counts, for the record

    def label(self, vectors: Floats, k: int, given: Mapping[int, Mask] | None = None) -> list[Labelling]:
        """For each unit vector, its k most probable complete tuples and each field's likeliest labels."""
        chain = self.potentials.chain([vectors] * len(CHAIN)).restrict(given or {})
        log_partition, marginals, _ = chain.expectations(np.ones(len(vectors)), pairs=False)
        likeliest = {name: self._likeliest(name, marginals[CHAIN.index(name)]) for name in FIELDS}
        # A field that no caption ever filled can only stay empty.
        sizes = [len(self.classes[name]) for name in CHAIN]
        complete = chain.restrict({t: np.arange(size) > 0 for t, size in enumerate(sizes) if size > 1})
        found = []
        for row, tuples in enumerate(self._best(complete, log_partition, k, 2 * k)):
            fields = {name: likeliest[name][row] for name in FIELDS}
            sure = any(labels[0]["probability"] >= 0.5 for labels in fields.values() if labels)
            found.append(Labelling(uncertain=not sure, tuples=tuples, fields=fields))
        return found

    def _best(self, chain: Chain, log_partition: Floats, k: int, depth: int) -> list[list[ScoredTuple]]:
        """Each row's k best tuples whose actor is not also their place, looking `depth` deep, then deeper.

        The chain has no link between those two fields, so it cannot learn that a horse is not at a horse.
        """
        paths, scores = chain.top_k(depth)
        places = {name: CHAIN.index(name) for name in FIELDS}
        found = []
        for row, (ranked, logs) in enumerate(
            zip(paths.tolist(), (scores - log_partition[:, None]).tolist(), strict=True)
        ):
            named = [{name: self.classes[name][path[t]] or None for name, t in places.items()} for path in ranked]
            tuples = [
                ScoredTuple(labels=labels, probability=_rounded(exp(log)))
                for labels, log in zip(named, logs, strict=True)
                if log > -inf and (labels["actor"] is None or labels["actor"] != labels["locative"])
            ]
            if len(tuples) < k and len(logs) == depth and logs[-1] > -inf:
                alone = Chain([unary[[row]] for unary in chain.unary], chain.pairwise)
                (tuples,) = self._best(alone, log_partition[[row]], k, 4 * depth)
            found.append(tuples[:k])
        return found

    def masks(self, given: Mapping[str, str]) -> dict[int, Mask]:
        """What `label` takes to fix fields at these words, in any inflection."""
        found = {}
        for name, word in given.items():
            classes = self.classes[check_field(name)]
            label = word if word in classes else lemma(name, word.strip())
            if label == EMPTY or label not in classes:
                near = get_close_matches(word, classes[1:]) or classes[1:6]
                raise InputError(f"This model has no {name} {word!r}. Its labels include: {', '.join(near)}.")
            found[CHAIN.index(name)] = np.array(classes) == label
        return found

    def _likeliest(self, name: str, marginals: Floats) -> list[list[ScoredLabel]]:
        best = 1 + np.argsort(-marginals[:, 1:], axis=1, kind="stable")[:, :_LISTED]
        shares = np.take_along_axis(marginals, best, axis=1)
        chances = calibrated(shares, *self.calibration[name])
        return [
            [
                ScoredLabel(label=self.classes[name][label], probability=_rounded(chance))
                for label, share, chance in zip(*row, strict=True)
                if share > 0
            ]
            for row in zip(best.tolist(), shares.tolist(), chances.tolist(), strict=True)
        ]

    def to_file(self) -> ModelFile:
        metadata = {
            "encoder": asdict(self.encoder),
            "classes": self.classes,
            "calibration": self.calibration,
            "training": self.training,
        }
        return ModelFile(KIND, metadata, self.potentials.to_arrays())

    @classmethod
    def from_file(cls, file: ModelFile) -> "PhotoModel":
        metadata, potentials = file.metadata, Potentials.from_arrays(file.arrays)
        encoder = Pretrained(**metadata["encoder"])
        return cls(encoder, metadata["classes"], potentials, metadata["calibration"], metadata["training"])


def _rounded(probability: float) -> float:
    return float(f"{probability:.4g}")
