"""The extractor's network as an OpenVINO graph, with no need of torch. `network.py` is the same network, to train."""

from collections.abc import Sequence

import numpy as np

from tuplet.captions.pieces import ANCHORS
from tuplet.encoders.downloads import Part, Weights, fetch, tensors
from tuplet.encoders.graphs import Graph, Layers, Node, attention, floats, integers, model_of, ops, reshaped
from tuplet.encoders.pretrained import MINILM
from tuplet.progress import Progress

_WEIGHTS = Part("model.safetensors", 0, 90_868_376, "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db")
_TOKENIZER = Part("tokenizer.json", 0, 466_247, "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037")
_HEADS, _WIDTH, _EPSILON = 12, 384, 1e-12
_GRU_LAYERS = 2


def tagger_graph(head_weights: Weights, read_layers: Sequence[int], progress: Progress) -> Graph:
    """From piece ids and shapes (b, s) to the probabilities of anchors, names and roles."""
    content, tokenizer = fetch(MINILM, [_WEIGHTS, _TOKENIZER], MINILM.name, progress)
    ids, shapes = ops.parameter([-1, -1], np.int64), ops.parameter([-1, -1], np.int64)
    batch, length = (ops.gather(ops.shape_of(ids), integers([axis]), integers(0)) for axis in (0, 1))
    places = ops.range(integers(0), ops.squeeze(length, integers(0)), integers(1), "i64")

    hidden = _bert(Layers(tensors(content, content, 0), _EPSILON), ids, places, max(read_layers))
    head = Layers(head_weights, _EPSILON)
    features = ops.concat([hidden[number] for number in read_layers], 2)
    inputs = context = ops.add(head.linear(features, "project"), head.lookup(shapes, "shape"))
    for number in range(_GRU_LAYERS):
        context = _bidirectional_gru(head_weights, number, context, batch, length)
    states = ops.add(inputs, ops.multiply(context, floats(2)))

    words = head.linear(ops.relu(head.linear(states, "word.0")), "word.2")
    anchors = ops.softmax(ops.gather(words, integers(range(ANCHORS)), integers(2)), 2)
    names = ops.sigmoid(ops.gather(words, integers(ANCHORS), integers(2)))
    roles = ops.softmax(_role_logits(head, states, places), 3)
    return Graph(model_of([ids, shapes], [anchors, names, roles]), {"tokenizer.json": tokenizer.tobytes().decode()})


def _bert(layers: Layers, ids: Node, places: Node, depth: int) -> list[Node]:
    """The embeddings, and then each layer's output."""
    x = ops.add(
        layers.lookup(ids, "embeddings.word_embeddings"), layers.lookup(places, "embeddings.position_embeddings")
    )
    x = ops.add(x, layers.lookup(integers(0), "embeddings.token_type_embeddings"))
    hidden = [x := layers.norm(x, "embeddings.LayerNorm")]
    for name in (f"encoder.layer.{number}" for number in range(depth)):
        parts = [f"{name}.attention.self.{role}" for role in ("query", "key", "value")]
        queries, keys, values = layers.linears(x, f"{name}.attention.self", parts)
        attended = layers.linear(attention(queries, keys, values, _HEADS, _WIDTH), f"{name}.attention.output.dense")
        x = layers.norm(ops.add(x, attended), f"{name}.attention.output.LayerNorm")
        inner = ops.gelu(layers.linear(x, f"{name}.intermediate.dense"), "erf")
        x = layers.norm(ops.add(x, layers.linear(inner, f"{name}.output.dense")), f"{name}.output.LayerNorm")
        hidden.append(x)
    return hidden


def _bidirectional_gru(weights: Weights, number: int, x: Node, batch: Node, length: Node) -> Node:
    """torch orders the gates as reset, update, new, and OpenVINO as update, reset, new."""

    def gates(kind: str) -> list[np.ndarray]:
        both = np.stack([weights[f"context.{kind}_l{number}{suffix}"] for suffix in ("", "_reverse")])
        reset, update, new = np.split(both.astype(np.float32), 3, axis=1)
        return [update, reset, new]

    of_input, of_state = gates("bias_ih"), gates("bias_hh")
    biases = [of_input[0] + of_state[0], of_input[1] + of_state[1], of_input[2], of_state[2]]
    size = biases[0].shape[1]
    start = ops.broadcast(floats(0), ops.concat([batch, integers([2, size])], 0))
    matrices = [floats(np.concatenate(parts, axis=1)) for parts in (gates("weight_ih"), gates("weight_hh"), biases)]
    lengths = ops.broadcast(length, batch)
    states = ops.gru_sequence(x, start, lengths, *matrices, size, "bidirectional", linear_before_reset=True).output(0)
    return reshaped(ops.transpose(states, integers([0, 2, 1, 3])), 0, 0, 2 * size)


def _role_logits(head: Layers, states: Node, places: Node) -> Node:
    """Of shape (b, s, s, 1 + roles), by anchor and then by argument."""
    reach = len(head.weights["distance.weight"]) // 2
    offsets = ops.subtract(ops.unsqueeze(places, integers(0)), ops.unsqueeze(places, integers(1)))
    clamped = ops.minimum(ops.maximum(offsets, integers(-reach)), integers(reach))
    distances = head.lookup(ops.add(clamped, integers(reach)), "distance")
    anchors = ops.unsqueeze(head.linear(states, "anchor"), integers(2))
    arguments = ops.unsqueeze(head.linear(states, "argument"), integers(1))
    return head.linear(ops.relu(ops.add(ops.add(anchors, arguments), distances)), "role")
