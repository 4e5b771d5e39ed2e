"""Measure the ranges that the photo tower's int8 path rounds to. It takes about two minutes, and needs TUPLET_DATA."""

import csv
import json
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tuplet.core.arrays import Floats
from tuplet.encoders import siglip
from tuplet.encoders.geometry import Geometry
from tuplet.encoders.graphs import Graph, Layers, model_of, openvino
from tuplet.encoders.quantisation import LEVELS, best_steps
from tuplet.io.model_file import ModelFile, write_model
from tuplet.photos.files.decoding import read_photo
from tuplet.progress import SILENT

PHOTOS = 320
GELU_LOW = -0.17  # the least value that GELU gives
# A late layer's unit answers to one kind of thing, which the sample may lack, and clipping it would lose that thing.
# So each unit gets the range of nearly the strongest in its layer.
GELU_SHARE = 0.99
ATTENTION_HEADROOM = 1.2


class Statistics(NamedTuple):
    """Those of a linear layer's input, over each photo's tokens. Each is of shape (photos, channels)."""

    least: Floats
    greatest: Floats
    means: Floats
    mean_squares: Floats


def training_photos() -> list[Path]:
    data = Path(os.environ["TUPLET_DATA"])
    with (data / "coco/captions-train.csv").open(encoding="utf-8") as file:
        names = sorted({row["image"] for row in csv.DictReader(file)})
    return [data / "coco/photos" / name for name in np.random.default_rng(0).choice(names, PHOTOS, replace=False)]


def statistics(layers: Layers, graph: Graph, paths: list[Path]) -> dict[str, Statistics]:
    """Run the tower on these photos, and measure the input of each of its encoder's linear layers."""
    inputs = {name: node for name, node in layers.inputs.items() if name.startswith("encoder.")}
    model = openvino.compile_model(model_of(graph.model.get_parameters(), list(inputs.values())), "CPU")
    geometry = Geometry(**json.loads(graph.files["geometry.json"]))
    by_photo = {name: [] for name in inputs}
    for path in paths:
        outputs = model(read_photo(path, geometry)[None]).to_tuple()
        for name, (tokens,) in zip(inputs, outputs, strict=True):
            by_photo[name].append([tokens.min(0), tokens.max(0), tokens.mean(0), np.square(tokens).mean(0)])
    return {name: Statistics(*np.array(rows).transpose(1, 0, 2)) for name, rows in by_photo.items()}


def scale(name: str, weight: Floats, measured: Statistics) -> Floats:
    """The rows of a layer's `Scale`: for each channel, its lowest level, the step between levels, and its mean."""
    low, high = measured.least.min(0), measured.greatest.max(0)
    mean = measured.means.mean(0)
    variance = np.maximum(measured.mean_squares.mean(0) - mean**2, 1e-8)
    if name.endswith("fc2"):  # its input comes from GELU
        step = best_steps(weight, np.maximum(high, np.quantile(high, GELU_SHARE)) - GELU_LOW, variance)
        start = GELU_LOW
    else:
        headroom = ATTENTION_HEADROOM if name.endswith("out_proj") else 1
        step = best_steps(weight, np.maximum(headroom * (high - low), 1e-3), variance)
        start = (low + high - (LEVELS - 1) * step) / 2
    return np.array([np.round(start / step) * step, step, mean], dtype=np.float32)  # 0 falls on a level


def main() -> None:
    layers = siglip.photo_layers(siglip.photo_weights(SILENT))
    measured = statistics(layers, siglip.photo_graph(layers, siglip.HEADS), training_photos())
    scales = {name: scale(name, layers.weights[f"{name}.weight"], measured[name]) for name in measured}
    write_model(siglip.SCALES, ModelFile("scales", {"photos": PHOTOS}, scales))


if __name__ == "__main__":
    main()
