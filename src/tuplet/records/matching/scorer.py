"""The built-in scorer: a sum of small decision trees over a link's features, which gives its logit.

A tree's leaves are the bits of a byte, from left to right. A split that sends a link right rules out the leaves on its
left, and the link ends in the first leaf that no split rules out (QuickScorer, Lucchese and others 2015). So each
feature costs one look-up for all the trees.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tuplet.core.arrays import Floats
from tuplet.io.model_file import BUILT_IN, ModelFile, read_model, write_model

LEAVES = 8
_AT_ONCE = 4096  # links, whose bytes stay in the processor's cache
_FIRST_BIT = np.array([max((byte & -byte).bit_length() - 1, 0) for byte in range(256)])


@dataclass(frozen=True)
class Scorer:
    thresholds: dict[str, Floats]  # by feature, rising
    open_leaves: dict[str, NDArray[np.uint8]]  # by feature: (how many of its thresholds a value is over, trees)
    leaf_values: Floats  # (trees, LEAVES)

    KIND = "scorer"

    def logits(self, features: Mapping[str, Floats]) -> Floats:
        n_trees = len(self.leaf_values)
        values_by_byte = self.leaf_values[:, _FIRST_BIT].astype(np.float32).ravel()
        offsets = 256 * np.arange(n_trees)
        logits = np.empty(len(next(iter(features.values()))), np.float32)
        for first in range(0, len(logits), _AT_ONCE):
            part = slice(first, first + _AT_ONCE)
            remaining = np.full((len(logits[part]), n_trees), 255, np.uint8)
            for name, table in self.open_leaves.items():
                remaining &= table.take(self.thresholds[name].searchsorted(features[name][part]), axis=0)
            logits[part] = values_by_byte.take(remaining + offsets).sum(axis=1)
        return logits

    def arrays(self) -> dict[str, Floats]:
        arrays = {"leaf_values": self.leaf_values}
        for name, edges in self.thresholds.items():
            arrays[f"thresholds.{name}"] = edges
            arrays[f"open_leaves.{name}"] = self.open_leaves[name]
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats]) -> Self:
        names = sorted(key.removeprefix("thresholds.") for key in arrays if key.startswith("thresholds."))
        return cls(
            thresholds={name: arrays[f"thresholds.{name}"] for name in names},
            open_leaves={name: arrays[f"open_leaves.{name}"] for name in names},
            leaf_values=arrays["leaf_values"],
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        write_model(path, ModelFile(self.KIND, {}, self.arrays()))


@cache
def built_in_scorer() -> Scorer:
    return Scorer.from_arrays(read_model(BUILT_IN / "scorer.safetensors", Scorer.KIND).arrays)
