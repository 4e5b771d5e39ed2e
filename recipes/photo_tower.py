"""Measure the ranges that the photo tower's int8 path rounds to. It takes about two minutes, and needs TUPLET_DATA."""

import csv
import json
import os
from pathlib import Path

import numpy as np

from tuplet.encoders import siglip
from tuplet.encoders.geometry import Geometry
from tuplet.encoders.graphs import model_of, openvino
from tuplet.encoders.quantisation import LEVELS, best_steps
from tuplet.io.model_file import ModelFile, write_model
from tuplet.photos.files.decoding import read_photo
from tuplet.progress import SILENT

PHOTOS = 320
GELU_LOW = -0.17
# A late layer's unit answers to one kind of thing, which the sample may lack, and clipping it would lose that thing.
# So each unit gets the range of nearly the strongest in its layer.
GELU_SHARE = 0.99
ATTENTION_HEADROOM = 1.2


def training_photos():
    data = Path(os.environ["TUPLET_DATA"])
    with (data / "coco/captions-train.csv").open(encoding="utf-8") as file:
        names = sorted({row["image"] for row in csv.DictReader(file)})
    return [data / "coco/photos" / name for name in np.random.default_rng(0).choice(names, PHOTOS, replace=False)]


def statistics(layers, graph, paths):
    """For each linear layer's input, by photo and channel: the least, the greatest, the mean and the mean square."""
    inputs = {name: node for name, node in layers.inputs.items() if name.startswith("encoder.")}
    model = openvino.compile_model(model_of(graph.model.get_parameters(), list(inputs.values())), "CPU")
    geometry = Geometry(**json.loads(graph.files["geometry.json"]))
    found = {name: [] for name in inputs}
    for path in paths:
        outputs = model(read_photo(path, geometry)[None]).to_tuple()
        for name, (tokens,) in zip(inputs, outputs, strict=True):
            found[name].append([tokens.min(0), tokens.max(0), tokens.mean(0), np.square(tokens).mean(0)])
    return {name: np.array(rows).transpose(1, 0, 2) for name, rows in found.items()}


def scale(name, weight, least, greatest, means, squares):
    """The rows of a `Scale`."""
    low, high, mean = least.min(0), greatest.max(0), means.mean(0)
    variance = np.maximum(squares.mean(0) - mean**2, 1e-8)
    if name.endswith("fc2"):
        step = best_steps(weight, np.maximum(high, np.quantile(high, GELU_SHARE)) - GELU_LOW, variance)
        start = GELU_LOW
    else:
        headroom = ATTENTION_HEADROOM if name.endswith("out_proj") else 1
        step = best_steps(weight, np.maximum(headroom * (high - low), 1e-3), variance)
        start = (low + high - (LEVELS - 1) * step) / 2
    return np.array([np.round(start / step) * step, step, mean], dtype=np.float32)  # 0 falls on a level


def main():
    layers = siglip.photo_layers(siglip.photo_weights(SILENT))
    measured = statistics(layers, siglip.photo_graph(layers, siglip.HEADS), training_photos())
    scales = {name: scale(name, layers.weights[f"{name}.weight"], *found) for name, found in measured.items()}
    write_model(siglip.SCALES, ModelFile("scales", {"photos": PHOTOS}, scales))


if __name__ == "__main__":
    main()
