"""Fit the extractor's network to hard or soft targets. Shapes are as in `network`."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from tuplet.captions.network import Head, Tagger
from tuplet.captions.pieces import ANCHORS, NO_ANCHOR, Pieces, Tags, batches, stack
from tuplet.progress import SILENT, Progress

_LEAST_ANCHOR = 0.05  # roles are learnt only for words that are more likely than this to be anchors


def train(
    tagger: Tagger,
    pieces: Sequence[Pieces],
    tags: Sequence[Tags],
    *,
    epochs: int,
    rate: float,
    backbone_rate: float = 0.0,
    budget: int = 512,
    seed: int = 0,
    progress: Progress = SILENT,
) -> None:
    """Train `tagger` in place with AdamW, `budget` pieces a step. The encoder is frozen unless it has a rate."""
    steps = _shuffled_batches(pieces, epochs, budget, seed)
    optimiser = _optimiser(tagger, rate, backbone_rate)
    # The rate rises over about the first tenth of the steps, and then falls to zero.
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(10 * (step + 1) / len(steps), 1 - step / len(steps))
    )
    frozen_features = None if backbone_rate else _encode(tagger.eval(), pieces, progress)

    tagger.train()
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        for step, batch in enumerate(steps, start=1):
            ids, shapes = map(torch.from_numpy, stack(pieces, batch))
            if frozen_features is None:
                with torch.autocast("cpu", torch.bfloat16):
                    features = tagger.features(ids)
            else:
                features = torch.stack([frozen_features[index] for index in batch])
            states = tagger.head.read(features.float(), shapes)
            loss = _loss(tagger.head, states, [pieces[index] for index in batch], [tags[index] for index in batch])

            optimiser.zero_grad()
            (loss / budget).backward()
            torch.nn.utils.clip_grad_norm_(tagger.head.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            progress.update("Training the extractor", step, len(steps))
    tagger.eval()


def _shuffled_batches(pieces: Sequence[Pieces], epochs: int, budget: int, seed: int) -> list[list[int]]:
    """The sentences of every step. Each epoch draws its own batches, and its own order for them."""
    random = np.random.default_rng(seed)
    steps = []
    for _ in range(epochs):
        epoch = list(batches(pieces, budget, random.permutation(len(pieces)).tolist()))
        steps += [epoch[index] for index in random.permutation(len(epoch))]
    return steps


def _optimiser(tagger: Tagger, rate: float, backbone_rate: float) -> torch.optim.AdamW:
    tagger.backbone.embeddings.requires_grad_(False)
    groups = [{"params": list(tagger.head.parameters()), "lr": rate}]
    if backbone_rate:
        groups.append({"params": list(tagger.backbone.encoder.parameters()), "lr": backbone_rate})
    return torch.optim.AdamW(groups, fused=True)


def _encode(tagger: Tagger, pieces: Sequence[Pieces], progress: Progress) -> dict[int, Tensor]:
    """Each sentence's features, by its index. A frozen encoder gives the same in every epoch."""
    features: dict[int, Tensor] = {}
    with torch.no_grad():
        for batch in batches(pieces, budget=2048):
            ids, _ = stack(pieces, batch)
            features.update(zip(batch, tagger.features(torch.from_numpy(ids)).half(), strict=True))
            progress.update("Reading captions", len(features), len(pieces))
    return features


def _loss(head: Head, states: Tensor, pieces: list[Pieces], tags: list[Tags]) -> Tensor:
    """Summed cross-entropy of anchors, of names where they are known, and of each anchor's roles."""
    length = states.shape[1]
    states = states.flatten(0, 1)  # (b × s, width)
    word_rows = [row * length + np.array(sentence.starts) for row, sentence in enumerate(pieces)]

    word_logits = head.word(states[np.concatenate(word_rows)])
    anchor_rows, argument_rows, roles = _role_targets(word_rows, tags)
    role_logits = head.roles(
        head.anchor(states).index_select(0, anchor_rows),
        head.argument(states).index_select(0, argument_rows),
        argument_rows - anchor_rows,
    )

    anchors = _joined([sentence.anchors for sentence in tags])
    names = _joined([sentence.names for sentence in tags])
    known = ~names.isnan()
    anchor_loss = functional.cross_entropy(word_logits[:, :ANCHORS], anchors, reduction="sum")
    name_loss = functional.binary_cross_entropy_with_logits(word_logits[known, ANCHORS], names[known], reduction="sum")
    role_loss = -(role_logits.log_softmax(-1) * roles).sum()
    return anchor_loss + name_loss + role_loss


def _role_targets(word_rows: Sequence[NDArray[np.int64]], tags: Sequence[Tags]) -> tuple[Tensor, Tensor, Tensor]:
    """For each pair of a likely anchor and a word of its sentence: their rows, and the role × the anchor's chance."""
    anchor_rows, argument_rows, roles = [], [], []
    for rows, sentence in zip(word_rows, tags, strict=True):
        chances = 1 - sentence.anchors[:, NO_ANCHOR]
        likely = np.flatnonzero(chances > _LEAST_ANCHOR)
        anchor_rows.append(np.repeat(rows[likely], len(rows)))
        argument_rows.append(np.tile(rows, len(likely)))
        weighted = sentence.roles[likely] * chances[likely, None, None]
        roles.append(weighted.reshape(-1, weighted.shape[-1]))
    return _joined(anchor_rows), _joined(argument_rows), _joined(roles)


def _joined(arrays: Sequence[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.concatenate(arrays))
