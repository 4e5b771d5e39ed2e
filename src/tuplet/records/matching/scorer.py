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
from tuplet.errors import InputError, TupletError
from tuplet.io.model_file import BUILT_IN, ModelFile, read_model, write_model
from tuplet.records.matching.features import FEATURES

BUILT_IN_SCORER = BUILT_IN / "scorer.safetensors"
LEAVES = 8
ALL_LEAVES = 0b1111_1111

_KIND = "scorer"
_AT_ONCE = 4096  # links, whose bytes stay in the processor's cache
_FIRST_LEAF = np.array([max((byte & -byte).bit_length() - 1, 0) for byte in range(256)])  # each byte's lowest set bit


@dataclass(frozen=True, repr=False)
class Scorer:
    """Both mappings are by feature, and have only the features that some tree splits on."""

    thresholds: dict[str, Floats]  # rising
    open_leaves: dict[str, NDArray[np.uint8]]  # (how many of the thresholds a value is over, trees): the leaves left
    leaf_values: Floats  # (trees, LEAVES)

    def __repr__(self) -> str:
        return f"<Scorer of {len(self.leaf_values)} trees over {len(self.thresholds)} features>"

    def logits(self, features: Mapping[str, Floats]) -> Floats:
        """The logit of each link, from its features by name."""
        unknown = sorted(self.thresholds.keys() - features.keys())
        if unknown:
            raise InputError(
                f"This model needs pair features that this Tuplet does not have: {', '.join(unknown)}.\n"
                "Use the Tuplet that saved the model, or fit the model again."
            )
        n_trees = len(self.leaf_values)
        n_links = len(next(iter(features.values())))
        values_by_byte = self.leaf_values[:, _FIRST_LEAF].astype(np.float32).ravel()  # (trees × 256,)
        tree_offsets = 256 * np.arange(n_trees)

        logits = np.empty(n_links, np.float32)
        for first in range(0, n_links, _AT_ONCE):
            links = slice(first, first + _AT_ONCE)
            remaining = np.full((len(logits[links]), n_trees), ALL_LEAVES, np.uint8)
            for name, open_leaves in self.open_leaves.items():
                thresholds_passed = self.thresholds[name].searchsorted(features[name][links])
                remaining &= open_leaves.take(thresholds_passed, axis=0)
            logits[links] = values_by_byte.take(remaining + tree_offsets).sum(axis=1)
        return logits

    def arrays(self) -> dict[str, Floats]:
        """The scorer as a model file keeps it, whether its own or an aligner's."""
        arrays = {"leaf_values": self.leaf_values}
        for name, thresholds in self.thresholds.items():
            arrays[f"thresholds.{name}"] = thresholds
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


def write_scorer(path: str | os.PathLike[str], scorer: Scorer) -> None:
    """Save a scorer that has just been trained, with the names of all the features that it could choose from."""
    write_model(path, ModelFile(_KIND, {"features": list(FEATURES)}, scorer.arrays()))


def read_scorer(path: str | os.PathLike[str]) -> Scorer:
    """Load a scorer, which must have been trained on today's features. Otherwise a new one would be ignored unseen."""
    file = read_model(path, _KIND)
    trained_on = set(file.metadata["features"])
    if trained_on != FEATURES.keys():
        added = ", ".join(sorted(FEATURES.keys() - trained_on)) or "none"
        removed = ", ".join(sorted(trained_on - FEATURES.keys())) or "none"
        raise TupletError(
            f"The pair features have changed since {path} was trained (added: {added}; removed: {removed}).\n"
            "Train it again, in Tuplet's folder: python -m recipes.scorer"
        )
    return Scorer.from_arrays(file.arrays)


@cache
def built_in_scorer() -> Scorer:
    return read_scorer(BUILT_IN_SCORER)
