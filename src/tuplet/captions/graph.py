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
    batch = ops.gather(ops.shape_of(ids), integers([0]), integers(0))
    length = ops.gather(ops.shape_of(ids), integers([1]), integers(0))
    positions = ops.range(integers(0), ops.squeeze(length, integers(0)), integers(1), "i64")

    hidden = _bert(Layers(tensors(content, content, 0), _EPSILON), ids, positions, max(read_layers))
    head = Layers(head_weights, _EPSILON)
    features = ops.concat([hidden[number] for number in read_layers], 2)
    inputs = ops.add(head.linear(features, "project"), head.lookup(shapes, "shape"))
    context = inputs
    for number in range(_GRU_LAYERS):
        context = _bidirectional_gru(head_weights, number, context, batch, length)
    states = ops.add(inputs, ops.multiply(context, floats(2)))

    words = head.linear(ops.relu(head.linear(states, "word.0")), "word.2")
    anchors = ops.softmax(ops.gather(words, integers(range(ANCHORS)), integers(2)), 2)
    names = ops.sigmoid(ops.gather(words, integers(ANCHORS), integers(2)))
    roles = ops.softmax(_role_logits(head, states, positions), 3)
    return Graph(model_of([ids, shapes], [anchors, names, roles]), {"tokenizer.json": tokenizer.tobytes().decode()})


def _bert(layers: Layers, ids: Node, positions: Node, depth: int) -> list[Node]:
    """The embeddings, and then each layer's output."""
    x = layers.lookup(ids, "embeddings.word_embeddings")
    x = ops.add(x, layers.lookup(positions, "embeddings.position_embeddings"))
    x = ops.add(x, layers.lookup(integers(0), "embeddings.token_type_embeddings"))
    x = layers.norm(x, "embeddings.LayerNorm")
    hidden = [x]
    for number in range(depth):
        name = f"encoder.layer.{number}"
        parts = [f"{name}.attention.self.{role}" for role in ("query", "key", "value")]
        queries, keys, values = layers.linears(x, f"{name}.attention.self", parts)
        attended = layers.linear(attention(queries, keys, values, _HEADS, _WIDTH), f"{name}.attention.output.dense")
        x = layers.norm(ops.add(x, attended), f"{name}.attention.output.LayerNorm")
        inner = ops.gelu(layers.linear(x, f"{name}.intermediate.dense"), "erf")
        x = layers.norm(ops.add(x, layers.linear(inner, f"{name}.output.dense")), f"{name}.output.LayerNorm")
        hidden.append(x)
    return hidden


def _bidirectional_gru(weights: Weights, number: int, x: Node, batch: Node, length: Node) -> Node:
    """The states (b, s, 2 × size) of the GRU's layer `number`, with the two directions side by side."""

    def gates(kind: str) -> list[np.ndarray]:
        """torch orders the gates as reset, update, new, and OpenVINO as update, reset, new."""
        directions = np.stack([weights[f"context.{kind}_l{number}{suffix}"] for suffix in ("", "_reverse")])
        reset, update, new = np.split(directions.astype(np.float32), 3, axis=1)
        return [update, reset, new]

    def joined(parts: list[np.ndarray]) -> Node:
        return floats(np.concatenate(parts, axis=1))

    input_update, input_reset, input_new = gates("bias_ih")
    state_update, state_reset, state_new = gates("bias_hh")
    # The reset gate scales the state's part of the new gate, so that gate's two biases cannot be summed.
    biases = [input_update + state_update, input_reset + state_reset, input_new, state_new]
    size = input_new.shape[1]
    start = ops.broadcast(floats(0), ops.concat([batch, integers([2, size])], 0))
    parameters = joined(gates("weight_ih")), joined(gates("weight_hh")), joined(biases)
    lengths = ops.broadcast(length, batch)
    states = ops.gru_sequence(x, start, lengths, *parameters, size, "bidirectional", linear_before_reset=True).output(0)
    return reshaped(ops.transpose(states, integers([0, 2, 1, 3])), 0, 0, 2 * size)


def _role_logits(head: Layers, states: Node, positions: Node) -> Node:
    """The logits of every pair's role, of shape (b, s, s, 1 + roles): by anchor, and then by argument."""
    reach = len(head.weights["distance.weight"]) // 2
    offsets = ops.subtract(ops.unsqueeze(positions, integers(0)), ops.unsqueeze(positions, integers(1)))
    clamped = ops.minimum(ops.maximum(offsets, integers(-reach)), integers(reach))
    distances = head.lookup(ops.add(clamped, integers(reach)), "distance")
    anchors = ops.unsqueeze(head.linear(states, "anchor"), integers(2))
    arguments = ops.unsqueeze(head.linear(states, "argument"), integers(1))
    return head.linear(ops.relu(ops.add(ops.add(anchors, arguments), distances)), "role")
