"""A fitted chain model with its label vectors multiplied in: all that prediction needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise as neighbours

import numpy as np

from tuplet.core.arrays import Floats, Ints, Matrix
from tuplet.core.chain import Chain, Links

_MOST_FACTORED = 2000  # the shorter side of a matrix whose rank is worth finding


@dataclass(frozen=True)
class Potentials:
    """Field t scores features @ weights[t] + biases[t], and pairwise[t] links it to the next."""

    weights: list[Floats]  # (d_t, L_t), in chain order
    biases: list[Floats]  # (L_t,)
    pairwise: list[Floats]  # (L_t, L_{t+1})

    def __repr__(self) -> str:
        sizes = " × ".join(f"{len(bias):,}" for bias in self.biases)
        return f"<Potentials: {sizes} labels>"

    def chain(self, features: Sequence[Matrix]) -> Chain:
        """The distributions for rows with these features, one matrix per field."""
        return Chain([self.unary(t, x) for t, x in enumerate(features)], self.pairwise, self._links)

    @cached_property
    def _links(self) -> Links:
        return Links.of(self.pairwise)

    def narrowed(self, labels: Sequence[Ints]) -> "Potentials":
        """The same model over only these labels of each field."""
        return Potentials(
            [weights[:, kept] for weights, kept in zip(self.weights, labels, strict=True)],
            [bias[kept] for bias, kept in zip(self.biases, labels, strict=True)],
            [table[np.ix_(*kept)] for table, kept in zip(self.pairwise, neighbours(labels), strict=True)],
        )

    def __add__(self, other: "Potentials") -> "Potentials":
        return Potentials(
            list(map(np.add, self.weights, other.weights)),
            list(map(np.add, self.biases, other.biases)),
            list(map(np.add, self.pairwise, other.pairwise)),
        )

    def unary(self, t: int, features: Matrix) -> Floats:
        """Field t's scores, of shape (n, L_t)."""
        scores = features @ self.weights[t]
        scores += self.biases[t]
        return scores

    def to_arrays(self) -> dict[str, Floats]:
        arrays = {f"bias.{t}": bias for t, bias in enumerate(self.biases)}
        return arrays | pack("weights", self.weights) | pack("pairwise", self.pairwise)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats]) -> "Potentials":
        return cls(unpack("weights", arrays), unpack("bias", arrays), unpack("pairwise", arrays))


def pack(name: str, matrices: Sequence[Floats]) -> dict[str, Floats]:
    """Matrices under the keys name.0, name.1, … One of low rank is split into that and a factor name.0.right."""
    arrays: dict[str, Floats] = {}
    for t, matrix in enumerate(matrices):
        factors = _low_rank_factors(matrix)
        if factors is None:
            arrays[f"{name}.{t}"] = matrix
        else:
            arrays[f"{name}.{t}"], arrays[f"{name}.{t}.right"] = factors
    return arrays


def unpack(name: str, arrays: Mapping[str, Floats]) -> list[Floats]:
    """The inverse of `pack`."""
    matrices: list[Floats] = []
    while f"{name}.{len(matrices)}" in arrays:
        key = f"{name}.{len(matrices)}"
        matrix = arrays[key]
        if f"{key}.right" in arrays:
            matrix = matrix @ arrays[f"{key}.right"]
        matrices.append(matrix)
    return matrices


def _low_rank_factors(matrix: Floats) -> tuple[Floats, Floats] | None:
    """Two factors whose product is the matrix but for rounding, if they are smaller than it."""
    if min(matrix.shape) > _MOST_FACTORED:
        return None
    try:
        left, values, right = np.linalg.svd(matrix, full_matrices=False)
    except np.linalg.LinAlgError:
        return None  # the matrix itself will do
    rounding = 8 * np.finfo(matrix.dtype).eps * values.max(initial=0)
    rank = int((values > rounding).sum())
    if rank * sum(matrix.shape) >= matrix.size:
        return None
    return left[:, :rank] * values[:rank], right[:rank]
