"""A trained photo model: from vectors to tuples."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from math import exp, inf
from typing import Any, TypedDict

import numpy as np

from tuplet.core.arrays import Floats, Ints, Mask
from tuplet.core.chain import Chain
from tuplet.core.potentials import Potentials
from tuplet.encoders.pretrained import Pretrained
from tuplet.io.model_file import BUILT_IN, ModelFile, read_model
from tuplet.photos.calibration import calibrated
from tuplet.photos.fields import EMPTY, OPTIONAL, Field, chain_order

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
    fields: dict[str, Field]  # as results list them
    potentials: Potentials  # in the order of `chain`
    centre: Floats  # the training photos' mean vector
    scenery: Floats  # text vectors for pictures in which nothing happens
    most_emptiness: float  # past this, a photo is uncertain
    training: dict[str, Any]  # settings and counts, for the record

    @cached_property
    def chain(self) -> list[Field]:
        return [self.fields[name] for name in chain_order(list(self.fields))]

    def place(self, name: str) -> int:
        return chain_order(list(self.fields)).index(name)

    def distributions(self, vectors: Floats) -> Chain:
        return self.potentials.chain([vectors] * len(self.fields))

    @cached_property
    def _subjects(self) -> Floats:
        """The text vectors of every label but the places."""
        texts = [field.text[1:] for name, field in self.fields.items() if name != "locative"]
        return np.vstack([self.scenery[:0], *texts])

    def emptiness(self, vectors: Floats) -> Floats:
        """How much nearer each photo is to a screenshot, a blank or a bare landscape than to any label but a place."""
        return (vectors @ self.scenery.T).max(axis=1) - (vectors @ self._subjects.T).max(axis=1, initial=-1)

    def label(self, vectors: Floats, k: int, given: Mapping[int, Mask] | None = None) -> list[Labelling]:
        """For each unit vector, its k most probable complete tuples and each field's likeliest labels."""
        chain = self.distributions(vectors).restrict(given or {})
        log_partition, marginals, _ = chain.expectations(np.ones(len(vectors)), pairs=False)
        likeliest = {name: _likeliest(field, marginals[self.place(name)]) for name, field in self.fields.items()}
        # A dropped label keeps its share of the probability, or its photos would pass to the next best.
        complete = {
            t: np.array([bool(label) or (label == EMPTY and _may_be_empty(field)) for label in field.shown])
            for t, field in enumerate(self.chain)
        }
        depth = k * (4 if any(field.merged for field in self.chain) else 2)
        best = self._best(chain.restrict(complete), log_partition, k, depth)
        return [
            Labelling(uncertain=uncertain, tuples=tuples, fields={name: likeliest[name][row] for name in self.fields})
            for row, (uncertain, tuples) in enumerate(
                zip((self.emptiness(vectors) > self.most_emptiness).tolist(), best, strict=True)
            )
        ]

    def _best(self, chain: Chain, log_partition: Floats, k: int, depth: int) -> list[list[ScoredTuple]]:
        """Each row's k best tuples whose actor is not also their place, looking `depth` deep, then deeper.

        The chain has no link between those two fields, so it cannot learn that a horse is not at a horse.
        """
        paths, scores = chain.top_k(depth)
        exhausted = np.isneginf(scores[:, -1]) | (scores.shape[1] < depth)
        if any(field.merged for field in self.chain):
            scores = np.where(np.isneginf(scores), -inf, self._merged_scores(chain, paths))
        columns = [np.array(field.shown, object)[paths[:, :, self.place(name)]] for name, field in self.fields.items()]
        found = []
        for row, (named, logs) in enumerate(
            zip(np.stack(columns, axis=2).tolist(), (scores - log_partition[:, None]).tolist(), strict=True)
        ):
            tuples: list[ScoredTuple] = []
            for names, log in sorted(dict(zip(map(tuple, named[::-1]), logs[::-1], strict=True)).items(), key=_worst):
                labels = {name: label or None for name, label in zip(self.fields, names, strict=True)}
                if log > -inf and len(tuples) < k and not _its_own_place(labels):
                    tuples.append(ScoredTuple(labels=labels, probability=rounded(exp(log))))
            if len(tuples) < k and not exhausted[row]:
                alone = Chain([unary[[row]] for unary in chain.unary], chain.pairwise)
                (tuples,) = self._best(alone, log_partition[[row]], k, 4 * depth)
            found.append(tuples)
        return found

    def _merged_scores(self, chain: Chain, paths: Ints) -> Floats:
        """For each tuple, log Σ exp of the scores of all that are shown as it is."""
        rows, total, before = np.arange(len(paths))[:, None, None], np.zeros(()), paths
        for t, field in enumerate(self.chain):
            groups = [field.group(number) for number in range(len(field.classes))]
            widest = max(map(len, groups))
            members = np.array([group + [-1] * (widest - len(group)) for group in groups])[paths[:, :, t]]
            if t:
                links = chain.pairwise[t - 1][before[..., None], members[..., None, :]]
                total = np.logaddexp.reduce(total[..., None] + links, axis=2)
            total, before = total + np.where(members < 0, -inf, chain.unary[t][rows, members]), members
        return np.logaddexp.reduce(total, axis=2)

    def to_file(self) -> ModelFile:
        fields = [
            {key: getattr(field, key) for key in ("name", "classes", "shown", "strength", "calibration", "aliases")}
            for field in self.fields.values()
        ]
        metadata = {
            "encoder": asdict(self.encoder),
            "fields": fields,
            "most_emptiness": self.most_emptiness,
            "training": self.training,
        }
        texts = {f"text.{n}": field.text for n, field in enumerate(self.fields.values())} | {"scenery": self.scenery}
        halved = {name: vectors.astype(np.float16) for name, vectors in texts.items()}
        return ModelFile(KIND, metadata, self.potentials.to_arrays() | halved | {"centre": self.centre})

    @classmethod
    def from_file(cls, file: ModelFile) -> "PhotoModel":
        metadata, arrays = file.metadata, file.arrays
        fields = {
            field["name"]: Field(**field, text=arrays[f"text.{n}"].astype(np.float32))
            for n, field in enumerate(metadata["fields"])
        }
        return cls(
            Pretrained(**metadata["encoder"]),
            fields,
            Potentials.from_arrays(arrays),
            arrays["centre"],
            arrays["scenery"].astype(np.float32),
            metadata["most_emptiness"],
            metadata["training"],
        )


@cache
def built_in_model() -> PhotoModel:
    return PhotoModel.from_file(read_model(BUILT_IN / "annotator.safetensors", KIND))


def _may_be_empty(field: Field) -> bool:
    return field.name == OPTIONAL or not field.members


def _its_own_place(labels: Mapping[str, str | None]) -> bool:
    return labels.get("actor") is not None and labels["actor"] == labels.get("locative")


def _worst(scored: tuple[Any, float]) -> float:
    return -scored[1]


def _likeliest(field: Field, marginals: Floats) -> list[list[ScoredLabel]]:
    shares, labels = field.shares(marginals), list(field.members)
    best = np.argsort(-shares, axis=1)[:, :_LISTED]
    shares = np.take_along_axis(shares, best, axis=1)
    return [
        [
            ScoredLabel(label=labels[label], probability=rounded(chance))
            for label, share, chance in zip(*row, strict=True)
            if share > 0
        ]
        for row in zip(best.tolist(), shares.tolist(), calibrated(shares, *field.calibration).tolist(), strict=True)
    ]


def rounded(probability: float) -> float:
    return float(f"{probability:.4g}")
