"""A fitted chain model with its label vectors multiplied in: all that prediction needs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise as neighbours

import numpy as np

from tuplet.core.arrays import Floats, Ints, Matrix
from tuplet.core.chain import Chain, Links

_MOST_FACTORED = 2000  # the shorter side of a matrix whose rank is worth finding


@dataclass(frozen=True)
class Potentials:
    weights: list[Floats]  # (d_t, L_t), in chain order
    biases: list[Floats]  # (L_t,)
    pairwise: list[Floats]  # (L_t, L_{t+1})

    def chain(self, features: Sequence[Matrix]) -> Chain:
        """The distributions for rows with these features, one matrix per field."""
        return Chain([self.unary(t, x) for t, x in enumerate(features)], self.pairwise, self._links)

    @cached_property
    def _links(self) -> Links:
        return Links.of(self.pairwise)

    def narrowed(self, labels: Sequence[Ints]) -> "Potentials":
        """Over only these labels of each field."""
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
    """Matrices by name, each as two low-rank factors where those are smaller and lose only rounding."""
    arrays: dict[str, Floats] = {}
    for t, matrix in enumerate(matrices):
        arrays[f"{name}.{t}"] = matrix
        if min(matrix.shape) <= _MOST_FACTORED:
            with suppress(np.linalg.LinAlgError):  # the matrix itself will do
                left, values, right = np.linalg.svd(matrix, full_matrices=False)
                rank = int((values > 8 * np.finfo(matrix.dtype).eps * values.max(initial=0)).sum())
                if rank * sum(matrix.shape) < matrix.size:
                    arrays |= {f"{name}.{t}": left[:, :rank] * values[:rank], f"{name}.{t}.right": right[:rank]}
    return arrays


def unpack(name: str, arrays: Mapping[str, Floats]) -> list[Floats]:
    found: list[Floats] = []
    while (key := f"{name}.{len(found)}") in arrays:
        found.append(arrays[key] @ arrays[f"{key}.right"] if f"{key}.right" in arrays else arrays[key])
    return found
