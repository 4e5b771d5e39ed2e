"""The default encoder's two towers as OpenVINO graphs, with no need of torch. Importing this imports OpenVINO."""

import json
from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
from PIL import Image
from tokenizers import Tokenizer

from tuplet.encoders.downloads import Part, Weights, fetch, tensors
from tuplet.encoders.geometry import Geometry
from tuplet.encoders.graphs import (
    Graph,
    Layers,
    Node,
    attention,
    floats,
    integers,
    model_of,
    ops,
    per_channel,
    reshaped,
)
from tuplet.encoders.pretrained import SIGLIP
from tuplet.encoders.quantisation import Scale
from tuplet.io.model_file import BUILT_IN, read_model
from tuplet.progress import Progress

SCALES = BUILT_IN / "photo_tower.safetensors"
HEADS = 12

_HEADER = Part("model.safetensors", 0, 49_024, "167617e55db5fb474d2078c2644c8cf53bc326a7a79b738054dd1f6acdd00777")
_TEXT = Part(
    "model.safetensors", 49_024, 1_129_264_008, "7c168a70cf1f00198775c237a20d458702aeeb62e1c8c381958e50970c9b7d89"
)
_PHOTO = Part(
    "model.safetensors",
    1_129_264_008,
    1_500_800_904,
    "18961e504f32bb65c0c1bb0ae3d0b23b7b2d587c733644d3df1be655b4a52fb5",
)
_TOKENIZER = Part("tokenizer.json", 0, 34_363_039, "cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322")
_EPSILON = 1e-6
_GREY = 127.5  # a pixel goes in as (value − 127.5) / 127.5


def photo_weights(progress: Progress) -> Weights:
    header, content = fetch(SIGLIP, [_HEADER, _PHOTO], f"the photo tower of {SIGLIP.name}", progress)
    return within(tensors(header, content, _PHOTO.start), "vision_model.")


def photo_tower(int8: bool, progress: Progress) -> Graph:
    scales = {name: Scale(*rows) for name, rows in read_model(SCALES).arrays.items()} if int8 else None
    return photo_graph(photo_layers(photo_weights(progress), scales), HEADS)._replace(halved=not int8)


def text_tower(progress: Progress) -> Graph:
    header, content, tokenizer = fetch(
        SIGLIP, [_HEADER, _TEXT, _TOKENIZER], f"the text tower of {SIGLIP.name}", progress
    )
    weights = within(tensors(header, content, _TEXT.start), "text_model.")
    return text_graph(weights, HEADS, Tokenizer.from_str(tokenizer.tobytes().decode()))


def within(weights: Weights, prefix: str) -> Weights:
    return {name.removeprefix(prefix): array for name, array in weights.items() if name.startswith(prefix)}


def photo_layers(weights: Weights, scales: Mapping[str, Scale] | None = None) -> Layers:
    return Layers(weights, _EPSILON, scales)


def photo_graph(layers: Layers, heads: int) -> Graph:
    """From bytes of shape (b, height, width, 3) to vectors."""
    kernel = layers.weights["embeddings.patch_embedding.weight"]
    positions = layers.weights["embeddings.position_embedding.weight"]
    width, _, patch, _ = kernel.shape
    across = round(len(positions) ** 0.5)
    side = across * patch

    pixels = ops.parameter([-1, side, side, 3], np.uint8)
    rows_of_patches = ops.transpose(reshaped(pixels, 0, across, patch, across, 3 * patch), integers([0, 1, 3, 2, 4]))
    patches = ops.convert(reshaped(rows_of_patches, 0, across**2, 3 * patch**2), np.float32)
    projection = kernel.transpose(0, 2, 3, 1).reshape(width, -1) / _GREY
    x = ops.matmul(ops.subtract(patches, floats(_GREY)), floats(projection), False, True)
    x = ops.add(x, floats([positions + layers.weights["embeddings.patch_embedding.bias"]]))
    x = layers.norm(_encoded(layers, x, heads, width), "post_layernorm")
    vectors = reshaped(_pooled(layers, x, heads, width), 0, width)
    geometry = Geometry([side, side], [side, side], int(Image.Resampling.BILINEAR))
    return Graph(model_of([pixels], [vectors]), {"geometry.json": json.dumps(asdict(geometry))})


def text_graph(weights: Weights, heads: int, tokenizer: Tokenizer) -> Graph:
    """To vectors, from token ids and their mask, stacked as (b, 2, length), and those ids' rows of the table.

    SigLIP was trained on padded text with no mask, and reads its vector at the last pad. So only the rows are used.
    """
    layers = Layers(weights, _EPSILON)
    positions = weights["embeddings.position_embedding.weight"]
    length, width = positions.shape
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length, pad_id=tokenizer.token_to_id("<pad>"))

    tokens, rows = ops.parameter([-1, 2, length], np.int64), ops.parameter([-1, length, width], np.float32)
    x = _encoded(layers, ops.add(rows, floats([positions])), heads, width)
    last = layers.norm(ops.gather(x, integers([length - 1]), integers(1)), "final_layer_norm")
    vectors = reshaped(layers.linear(last, "head"), 0, width)
    table = weights["embeddings.token_embedding.weight"]
    return Graph(model_of([tokens, rows], [vectors]), {"tokenizer.json": tokenizer.to_str()}, table)


def _encoded(layers: Layers, x: Node, heads: int, width: int) -> Node:
    depth = sum(name.endswith("layer_norm1.bias") for name in layers.weights)
    for name in (f"encoder.layers.{number}" for number in range(depth)):
        parts = [f"{name}.self_attn.{role}_proj" for role in "qkv"]
        queries, keys, values = layers.linears(layers.norm(x, f"{name}.layer_norm1"), f"{name}.self_attn.qkv", parts)
        x = ops.add(x, layers.linear(attention(queries, keys, values, heads, width), f"{name}.self_attn.out_proj"))
        x = ops.add(x, _perceptron(layers, layers.norm(x, f"{name}.layer_norm2"), f"{name}.mlp"))
    return x


def _perceptron(layers: Layers, x: Node, name: str) -> Node:
    return layers.linear(ops.gelu(layers.linear(x, f"{name}.fc1"), "tanh"), f"{name}.fc2")


def _pooled(layers: Layers, x: Node, heads: int, width: int) -> Node:
    """Attention of one learnt query. It is folded into the keys' weights, and values are projected after their mean."""
    to_query, to_keys, to_values = np.split(layers.weights["head.attention.in_proj_weight"], 3)
    query_bias, _, value_bias = np.split(layers.weights["head.attention.in_proj_bias"], 3)
    size = width // heads
    query = (to_query @ layers.weights["head.probe"].ravel() + query_bias).reshape(heads, size) / size**0.5
    to_scores = np.einsum("hs,hsw->hw", query, to_keys.reshape(heads, size, width))

    shares = ops.softmax(ops.matmul(x, floats(to_scores), False, True), 1)
    means = reshaped(ops.matmul(shares, x, True, False), 0, heads, 1, width)
    values = ops.matmul(means, floats(to_values.reshape(1, heads, size, width)), False, True)
    pooled = layers.linear(ops.add(reshaped(values, 0, 1, width), per_channel(value_bias)), "head.attention.out_proj")
    return ops.add(pooled, _perceptron(layers, layers.norm(pooled, "head.layernorm"), "head.mlp"))
