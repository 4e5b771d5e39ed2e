"""The default encoder's two towers as OpenVINO graphs, with no need of torch. Importing this imports OpenVINO."""

import math
from collections.abc import Mapping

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
    project,
    reshaped,
)
from tuplet.encoders.pretrained import SIGLIP
from tuplet.encoders.quantisation import Scale
from tuplet.io.model_file import BUILT_IN, read_model
from tuplet.progress import Progress

SCALES = BUILT_IN / "photo_tower.safetensors"  # of the int8 layers' inputs, from recipes/photo_tower.py
HEADS = 12

# The text tower is three quarters of the file of weights, so each tower is fetched only when it is needed.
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


def photo_tower(int8: bool, progress: Progress) -> Graph:
    """The photo tower, from weights that are downloaded if need be. With `int8`, its linear layers are quantised."""
    scales = None
    if int8:
        scales = {name: Scale(*rows) for name, rows in read_model(SCALES).arrays.items()}
    layers = photo_layers(photo_weights(progress), scales)
    return photo_graph(layers, HEADS)._replace(as_float16=not int8)


def text_tower(progress: Progress) -> Graph:
    """The text tower, from weights that are downloaded if need be."""
    parts = [_HEADER, _TEXT, _TOKENIZER]
    header, content, tokenizer = fetch(SIGLIP, parts, f"the text tower of {SIGLIP.name}", progress)
    weights = _under("text_model.", tensors(header, content, _TEXT.start))
    return text_graph(weights, HEADS, Tokenizer.from_str(tokenizer.tobytes().decode()))


def photo_weights(progress: Progress) -> Weights:
    header, content = fetch(SIGLIP, [_HEADER, _PHOTO], f"the photo tower of {SIGLIP.name}", progress)
    return _under("vision_model.", tensors(header, content, _PHOTO.start))


def photo_layers(weights: Weights, scales: Mapping[str, Scale] | None = None) -> Layers:
    return Layers(weights, _EPSILON, scales)


def photo_graph(layers: Layers, heads: int) -> Graph:
    """The graph from pixels, as bytes of shape (batch, side, side, 3), to vectors of shape (batch, width)."""
    width, _, patch_side, _ = layers.weights["embeddings.patch_embedding.weight"].shape
    patch_count = len(layers.weights["embeddings.position_embedding.weight"])
    patches_across = math.isqrt(patch_count)
    side = patches_across * patch_side

    pixels = ops.parameter([-1, side, side, 3], np.uint8)
    x = _embed_patches(layers, _patches(pixels, patches_across, patch_side))
    x = _encoder(layers, x, heads, width)
    x = layers.norm(x, "post_layernorm")
    vectors = reshaped(_attention_pooling(layers, x, heads, width), 0, width)

    geometry = Geometry([side, side], [side, side], int(Image.Resampling.BILINEAR))
    return Graph(model_of([pixels], [vectors]), {"geometry.json": geometry.to_json()})


def text_graph(weights: Weights, heads: int, tokenizer: Tokenizer) -> Graph:
    """The graph from texts to vectors of shape (batch, width).

    Like every text tower, it takes token ids and their mask, stacked as (batch, 2, length), and those ids' rows of the
    table. It uses only the rows: SigLIP was trained on padded text with no mask, and reads its vector at the last pad.
    """
    layers = Layers(weights, _EPSILON)
    positions = weights["embeddings.position_embedding.weight"]
    length, width = positions.shape
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length, pad_id=tokenizer.token_to_id("<pad>"))

    tokens = ops.parameter([-1, 2, length], np.int64)
    rows = ops.parameter([-1, length, width], np.float32)
    x = ops.add(rows, floats([positions]))
    x = _encoder(layers, x, heads, width)
    last_token = ops.gather(x, integers([length - 1]), axis=integers(1))
    last_token = layers.norm(last_token, "final_layer_norm")
    vectors = reshaped(layers.linear(last_token, "head"), 0, width)

    table = weights["embeddings.token_embedding.weight"]
    return Graph(model_of([tokens, rows], [vectors]), {"tokenizer.json": tokenizer.to_str()}, table)


def _under(prefix: str, weights: Weights) -> Weights:
    """The weights whose names start with `prefix`, named without it."""
    return {name.removeprefix(prefix): array for name, array in weights.items() if name.startswith(prefix)}


def _patches(pixels: Node, across: int, patch_side: int) -> Node:
    """The picture cut into squares, row by row, as floats of shape (batch, across², 3 patch_side²)."""
    grid = reshaped(pixels, 0, across, patch_side, across, 3 * patch_side)
    by_patch = ops.transpose(grid, integers([0, 1, 3, 2, 4]))
    return ops.convert(reshaped(by_patch, 0, across**2, 3 * patch_side**2), np.float32)


def _embed_patches(layers: Layers, patches: Node) -> Node:
    """Each patch's token. The model's convolution has a stride of one patch, so it is a single matrix product."""
    kernel = layers.weights["embeddings.patch_embedding.weight"]  # (width, 3, patch_side, patch_side)
    bias = layers.weights["embeddings.patch_embedding.bias"]
    positions = layers.weights["embeddings.position_embedding.weight"]
    projection = kernel.transpose(0, 2, 3, 1).reshape(len(kernel), -1) / _GREY
    centred = ops.subtract(patches, floats(_GREY))
    return ops.add(project(centred, floats(projection)), floats([positions + bias]))


def _encoder(layers: Layers, x: Node, heads: int, width: int) -> Node:
    """The stack of pre-norm transformer layers."""
    depth = sum(name.endswith("layer_norm1.bias") for name in layers.weights)
    for number in range(depth):
        name = f"encoder.layers.{number}"
        normed = layers.norm(x, f"{name}.layer_norm1")
        x = ops.add(x, _self_attention(layers, normed, f"{name}.self_attn", heads, width))
        normed = layers.norm(x, f"{name}.layer_norm2")
        x = ops.add(x, _feed_forward(layers, normed, f"{name}.mlp"))
    return x


def _self_attention(layers: Layers, x: Node, name: str, heads: int, width: int) -> Node:
    queries, keys, values = layers.linears(x, f"{name}.qkv", [f"{name}.q_proj", f"{name}.k_proj", f"{name}.v_proj"])
    return layers.linear(attention(queries, keys, values, heads, width), f"{name}.out_proj")


def _feed_forward(layers: Layers, x: Node, name: str) -> Node:
    hidden = ops.gelu(layers.linear(x, f"{name}.fc1"), "tanh")
    return layers.linear(hidden, f"{name}.fc2")


def _attention_pooling(layers: Layers, x: Node, heads: int, width: int) -> Node:
    """One token of shape (batch, 1, width), by the attention of one learnt query q to all the tokens x_t.

    No token's key or value is computed. In each head, the score q · (K x_t) is (Kᵀ q) · x_t, and the output
    Σ_t p_t V x_t is V Σ_t p_t x_t. The keys' bias adds the same to every score, and so drops out.
    """
    query_weight, key_weight, value_weight = np.split(layers.weights["head.attention.in_proj_weight"], 3)
    query_bias, _, value_bias = np.split(layers.weights["head.attention.in_proj_bias"], 3)
    head_width = width // heads
    query = query_weight @ layers.weights["head.probe"].ravel() + query_bias
    query = query.reshape(heads, head_width) / head_width**0.5
    score_weight = np.einsum("hs,hsw->hw", query, key_weight.reshape(heads, head_width, width))  # Kᵀ q

    probabilities = ops.softmax(project(x, floats(score_weight)), axis=1)  # (batch, tokens, heads)
    mean_tokens = ops.matmul(probabilities, x, transpose_a=True, transpose_b=False)
    mean_tokens = reshaped(mean_tokens, 0, heads, 1, width)
    values = project(mean_tokens, floats(value_weight.reshape(1, heads, head_width, width)))
    attended = ops.add(reshaped(values, 0, 1, width), per_channel(value_bias))
    pooled = layers.linear(attended, "head.attention.out_proj")
    normed = layers.norm(pooled, "head.layernorm")
    return ops.add(pooled, _feed_forward(layers, normed, "head.mlp"))
