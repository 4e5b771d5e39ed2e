"""The extractor's network: a small head over the lower layers of a pretrained text encoder.

A tuple hangs on one *anchor* word: its verb, or its first actor when the predicate is tacit.
The head says of each word whether it is an anchor and whether it is a proper name, and of each
anchor–word pair which role the word plays. A word is read at its first piece.

Shapes: b sentences of exactly s pieces each, so there is no padding and no mask.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from tuplet.captions.pieces import ANCHORS, ROLES, SHAPES
from tuplet.encoders.networks import load_pretrained

WIDTH = 256
_REACH = 16  # distances past this many pieces look alike


class Head(nn.Module):
    """A BiGRU, then a scorer of words and a scorer of anchor–word pairs."""

    def __init__(self, n_features: int, width: int = WIDTH, dropout: float = 0.1) -> None:
        super().__init__()
        self.drop = nn.Dropout(dropout)
        self.project = nn.Linear(n_features, width)
        self.shape = nn.Embedding(SHAPES, width)
        self.context = nn.GRU(width, width // 2, num_layers=2, batch_first=True, bidirectional=True)
        # A logit for each kind of anchor, and a last one for whether the word is a name.
        self.word = nn.Sequential(nn.Linear(width, width // 2), nn.ReLU(), nn.Linear(width // 2, ANCHORS + 1))
        self.anchor = nn.Linear(width, width // 2)
        self.argument = nn.Linear(width, width // 2)
        self.distance = nn.Embedding(2 * _REACH + 1, width // 2)
        self.role = nn.Linear(width // 2, len(ROLES) + 1)
        nn.init.normal_(self.shape.weight, std=0.3)
        nn.init.normal_(self.distance.weight, std=0.1)

    def read(self, features: Tensor, shapes: Tensor) -> Tensor:
        """States (b, s, width) from the encoder's features (b, s, n_features)."""
        inputs = self.project(features) + self.shape(shapes)
        context, _ = self.context(self.drop(inputs))
        return self.drop(inputs + 2 * context)

    def roles(self, anchors: Tensor, arguments: Tensor, offsets: Tensor) -> Tensor:
        """Role logits from `self.anchor` and `self.argument` vectors that lie `offsets` apart."""
        distance = self.distance(offsets.clamp(-_REACH, _REACH) + _REACH)
        return self.role(torch.relu(anchors + arguments + distance))


class Tagger(nn.Module):
    """The encoder in `folder`, cut after the last of `layers`, and a head that reads those layers."""

    def __init__(self, folder: Path, layers: list[int], width: int = WIDTH) -> None:
        super().__init__()
        self.layers = layers
        self.backbone = load_pretrained(folder, num_hidden_layers=max(layers), add_pooling_layer=False)
        self.head = Head(self.backbone.config.hidden_size * len(layers), width)

    def features(self, ids: Tensor) -> Tensor:
        """The outputs of the chosen layers, side by side: (b, s, n_features)."""
        states = self.backbone(input_ids=ids, output_hidden_states=True).hidden_states
        return torch.cat([states[layer] for layer in self.layers], dim=-1)

    def forward(self, ids: Tensor, shapes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Probabilities of anchors (b, s, ANCHORS), names (b, s) and roles (b, s, s, 1 + roles)."""
        head = self.head
        states = head.read(self.features(ids), shapes)
        words = head.word(states)
        positions = torch.arange(ids.shape[1], device=ids.device)
        offsets = positions[None] - positions[:, None]  # (s, s): from anchor to argument
        roles = head.roles(head.anchor(states)[:, :, None], head.argument(states)[:, None], offsets)
        return words[..., :ANCHORS].softmax(-1), words[..., ANCHORS].sigmoid(), roles.softmax(-1)


def load_tagger(folder: Path, layers: list[int], weights: Mapping[str, np.ndarray]) -> Tagger:
    """A tagger, ready to predict, whose head has these `weights`."""
    tagger = Tagger(folder, layers, len(weights["project.bias"])).eval()
    tagger.head.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return tagger
