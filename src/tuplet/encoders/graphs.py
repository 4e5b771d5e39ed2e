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


class Graph(NamedTuple):
    """A network, ready to be kept."""

    model: "openvino.Model"
    files: dict[str, str]  # what its caller needs beside it, such as a tokenizer
    table: NDArray[np.float32] | None = None  # a large array whose rows the caller looks up, and never loads whole
    halved: bool = True  # whether its float weights may be kept in float16

    def save(self, folder: Path) -> None:
        openvino.save_model(self.model, folder / "network.xml", compress_to_fp16=self.halved)
        for name, text in self.files.items():
            (folder / name).write_text(text, encoding="utf-8")
        if self.table is not None:
            with (folder / "table.npy").open("wb") as file:  # in parts, to spare a second copy
                header = {"descr": "<f2", "fortran_order": False, "shape": self.table.shape}
                np.lib.format.write_array_header_1_0(file, header)
                for start in range(0, len(self.table), 4096):
                    self.table[start : start + 4096].astype("<f2").tofile(file)


def model_of(inputs: list[Node], outputs: list[Node]) -> "openvino.Model":
    return openvino.Model([ops.result(output) for output in outputs], inputs)


def floats(values: ArrayLike) -> Node:
    return ops.constant(np.ascontiguousarray(values, dtype=np.float32))


def integers(values: ArrayLike) -> Node:
    return ops.constant(np.array(values, dtype=np.int64))


def per_channel(values: ArrayLike) -> Node:
    """Of the activations' own rank, which OpenVINO needs to fuse it with the step before."""
    return floats(np.reshape(values, (1, 1, -1)))


def reshaped(x: Node, *shape: int) -> Node:
    """A 0 keeps that axis as it is."""
    return ops.reshape(x, integers(shape), True)


def attention(queries: Node, keys: Node, values: Node, heads: int, width: int) -> Node:
    """Of every token to every other, with no mask."""

    def by_head(x: Node) -> Node:
        return ops.transpose(reshaped(x, 0, 0, heads, width // heads), integers([0, 2, 1, 3]))

    scores = ops.matmul(by_head(queries), by_head(keys), False, True)
    shares = ops.softmax(ops.multiply(scores, floats((width // heads) ** -0.5)), 3)
    mixed = ops.matmul(shares, by_head(values), False, False)
    return reshaped(ops.transpose(mixed, integers([0, 2, 1, 3])), 0, 0, width)


class Layers:
    """Makes layers from the weights of one network. A linear layer that has a `Scale` runs in int8."""

    def __init__(self, weights: Weights, epsilon: float, scales: Mapping[str, Scale] | None = None) -> None:
        self.weights = dict(weights)
        self.inputs: dict[str, Node] = {}  # of each linear layer, for calibration
        self._epsilon = epsilon
        self._scales = scales or {}

    def linear(self, x: Node, name: str) -> Node:
        self.inputs[name] = x
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        if name not in self._scales:
            return ops.add(ops.matmul(x, floats(weight), False, True), per_channel(bias))
        scale = self._scales[name]
        layer = quantised(weight, bias, scale)
        levels = ops.add(ops.multiply(x, per_channel(1 / scale.step)), per_channel(-scale.low / scale.step))
        first, last = per_channel(0), per_channel(LEVELS - 1)
        rounded = ops.fake_quantize(levels, first, last, first, last, LEVELS)
        # OpenVINO takes this pattern for an int8 product, and moves the row scales after it.
        rows = ops.multiply(ops.convert(ops.constant(layer.weight), np.float32), floats(layer.row_steps[:, None]))
        return ops.add(ops.matmul(rounded, rows, False, True), per_channel(layer.bias))

    def linears(self, x: Node, name: str, parts: list[str]) -> list[Node]:
        """Several layers of one size on one input, run as the single layer `name`."""
        for kind in ("weight", "bias"):
            self.weights[f"{name}.{kind}"] = np.concatenate([self.weights[f"{part}.{kind}"] for part in parts])
        return ops.split(self.linear(x, name), integers(2), len(parts)).outputs()

    def norm(self, x: Node, name: str) -> Node:
        standard = ops.mvn(x, integers([-1]), True, self._epsilon, "inside_sqrt")
        scaled = ops.multiply(standard, per_channel(self.weights[f"{name}.weight"]))
        return ops.add(scaled, per_channel(self.weights[f"{name}.bias"]))

    def lookup(self, indices: Node, name: str) -> Node:
        return ops.gather(floats(self.weights[f"{name}.weight"]), indices, integers(0))
