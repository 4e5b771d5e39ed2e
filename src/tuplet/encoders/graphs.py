"""Write a transformer as an OpenVINO graph, straight from its weights. Importing this imports OpenVINO.

Activations have the shape (batch, tokens, width). Weights have the names and layouts that torch gives them.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tuplet.encoders.downloads import Weights
from tuplet.encoders.privacy import opt_out
from tuplet.encoders.quantisation import LEVELS, Scale, quantised

opt_out()

import openvino  # noqa: E402
from openvino import opset13 as ops  # noqa: E402

Node: TypeAlias = Any  # a node of OpenVINO's, or one of its outputs

_ROWS_AT_ONCE = 4096


class Graph(NamedTuple):
    """A network, ready to be saved for `OpenVinoRunner`."""

    model: "openvino.Model"
    files: dict[str, str]  # what its caller needs beside it, such as a tokenizer, by file name
    table: NDArray[np.float32] | None = None  # token embeddings, whose rows the caller looks up without loading all
    as_float16: bool = True  # whether its float weights may be saved in half precision

    def save(self, folder: Path) -> None:
        openvino.save_model(self.model, folder / "network.xml", compress_to_fp16=self.as_float16)
        for name, text in self.files.items():
            (folder / name).write_text(text, encoding="utf-8")
        if self.table is not None:
            _save_as_float16(self.table, folder / "table.npy")


def _save_as_float16(table: NDArray[np.float32], path: Path) -> None:
    """Write a .npy file a few rows at a time, to spare a second copy of the table in memory."""
    with path.open("wb") as file:
        header = {"descr": "<f2", "fortran_order": False, "shape": table.shape}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, len(table), _ROWS_AT_ONCE):
            table[start : start + _ROWS_AT_ONCE].astype("<f2").tofile(file)


def model_of(inputs: list[Node], outputs: list[Node]) -> "openvino.Model":
    """The model that computes `outputs` from the parameters `inputs`."""
    return openvino.Model([ops.result(output) for output in outputs], inputs)


def floats(values: ArrayLike) -> Node:
    return ops.constant(np.ascontiguousarray(values, dtype=np.float32))


def integers(values: ArrayLike) -> Node:
    return ops.constant(np.array(values, dtype=np.int64))


def per_channel(values: ArrayLike) -> Node:
    """A constant of shape (1, 1, width). It needs the activations' rank to be fused with the step before."""
    return floats(np.reshape(values, (1, 1, -1)))


def reshaped(x: Node, *shape: int) -> Node:
    """`x` in a new shape, in which a 0 keeps that axis as it is."""
    return ops.reshape(x, integers(shape), special_zero=True)


def attention(queries: Node, keys: Node, values: Node, heads: int, width: int) -> Node:
    """softmax(Q Kᵀ / √head_width) V in each head, of every token to every other, with no mask."""
    head_width = width // heads

    def by_head(x: Node) -> Node:  # to (batch, heads, tokens, head_width)
        return ops.transpose(reshaped(x, 0, 0, heads, head_width), integers([0, 2, 1, 3]))

    scores = ops.matmul(by_head(queries), by_head(keys), transpose_a=False, transpose_b=True)
    probabilities = ops.softmax(ops.multiply(scores, floats(head_width**-0.5)), axis=3)
    attended = ops.matmul(probabilities, by_head(values), transpose_a=False, transpose_b=False)
    by_token = ops.transpose(attended, integers([0, 2, 1, 3]))
    return reshaped(by_token, 0, 0, width)


def project(x: Node, weight: Node) -> Node:
    """x Wᵀ, for a weight of shape (outputs, inputs)."""
    return ops.matmul(x, weight, transpose_a=False, transpose_b=True)


class Layers:
    """Makes layers from the weights of one network. A layer's `name` is its weights' name, less ".weight" or ".bias".

    `epsilon` is that of its layer norms. A linear layer that has an entry in `scales` runs in int8.
    """

    def __init__(self, weights: Weights, epsilon: float, scales: Mapping[str, Scale] | None = None) -> None:
        self.weights = dict(weights)
        self.inputs: dict[str, Node] = {}  # of each linear layer, so that a recipe can measure their ranges
        self._epsilon = epsilon
        self._scales = scales or {}

    def linear(self, x: Node, name: str) -> Node:
        self.inputs[name] = x
        weight = self.weights[f"{name}.weight"]
        bias = self.weights[f"{name}.bias"]
        if name in self._scales:
            return _int8_linear(x, weight, bias, self._scales[name])
        return ops.add(project(x, floats(weight)), per_channel(bias))

    def linears(self, x: Node, name: str, parts: list[str]) -> list[Node]:
        """The outputs of the layers `parts`, which have one size and one input, run as the single layer `name`."""
        for kind in ("weight", "bias"):
            self.weights[f"{name}.{kind}"] = np.concatenate([self.weights[f"{part}.{kind}"] for part in parts])
        return ops.split(self.linear(x, name), axis=integers(2), num_splits=len(parts)).outputs()

    def norm(self, x: Node, name: str) -> Node:
        """A layer norm."""
        standardised = ops.mvn(x, integers([-1]), normalize_variance=True, eps=self._epsilon, eps_mode="inside_sqrt")
        scaled = ops.multiply(standardised, per_channel(self.weights[f"{name}.weight"]))
        return ops.add(scaled, per_channel(self.weights[f"{name}.bias"]))

    def lookup(self, indices: Node, name: str) -> Node:
        """An embedding's rows."""
        return ops.gather(floats(self.weights[f"{name}.weight"]), indices, axis=integers(0))


def _int8_linear(x: Node, weight: NDArray[np.float32], bias: NDArray[np.float32], scale: Scale) -> Node:
    """The layer that `quantisation.py` describes."""
    layer = quantised(weight, bias, scale)
    in_steps = ops.multiply(x, per_channel(1 / scale.step))
    levels = ops.add(in_steps, per_channel(-scale.low / scale.step))  # (x − low) / step
    lowest, highest = per_channel(0), per_channel(LEVELS - 1)
    rounded = ops.fake_quantize(levels, lowest, highest, lowest, highest, LEVELS)
    # OpenVINO takes this pattern for an int8 product, and moves the row steps after it.
    whole_weights = ops.convert(ops.constant(layer.weight), np.float32)
    scaled_weights = ops.multiply(whole_weights, floats(layer.row_steps[:, None]))
    return ops.add(project(rounded, scaled_weights), per_channel(layer.bias))
