"""Fit the extractor's network to hard or soft targets."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tuplet.captions.network import Head, Tagger
from tuplet.captions.pieces import ANCHORS, NO_ANCHOR, Pieces, Tags, batches, stack
from tuplet.progress import SILENT, Progress

_FAINT = 0.05  # roles are learnt only for words at least this likely to be anchors


def _loss(head: Head, states: Tensor, pieces: list[Pieces], tags: list[Tags]) -> Tensor:
    """Summed cross-entropy of anchors, of names where they are known, and of each anchor's roles."""
    length = states.shape[1]
    places = [row * length + np.array(sentence.starts) for row, sentence in enumerate(pieces)]
    states = states.flatten(0, 1)
    words = head.word(states[np.concatenate(places)])
    anchors = torch.from_numpy(np.concatenate([tag.anchors for tag in tags]))
    names = torch.from_numpy(np.concatenate([tag.names for tag in tags]))
    known = ~names.isnan()

    sources, arguments, weighted = [], [], []
    for at, tag in zip(places, tags, strict=True):
        weight = 1 - tag.anchors[:, NO_ANCHOR]
        likely = np.flatnonzero(weight > _FAINT)
        sources.append(np.repeat(at[likely], len(at)))
        arguments.append(np.tile(at, len(likely)))
        weighted.append((tag.roles[likely] * weight[likely, None, None]).reshape(-1, tag.roles.shape[-1]))
    source, argument = torch.from_numpy(np.concatenate(sources)), torch.from_numpy(np.concatenate(arguments))
    roles = head.roles(
        head.anchor(states).index_select(0, source),
        head.argument(states).index_select(0, argument),
        argument - source,
    )
    return (
        functional.cross_entropy(words[:, :ANCHORS], anchors, reduction="sum")
        + functional.binary_cross_entropy_with_logits(words[known, ANCHORS], names[known], reduction="sum")
        - (roles.log_softmax(-1) * torch.from_numpy(np.concatenate(weighted))).sum()
    )


def _frozen_features(tagger: Tagger, pieces: Sequence[Pieces], progress: Progress) -> dict[int, Tensor]:
    found: dict[int, Tensor] = {}
    with torch.no_grad():
        for batch in batches(pieces, budget=2048):
            features = tagger.features(torch.from_numpy(stack(pieces, batch)[0]))
            found.update(zip(batch, features.half(), strict=True))
            progress.update("Reading captions", len(found), len(pieces))
    return found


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
    random = np.random.default_rng(seed)
    plan = []
    for _ in range(epochs):
        epoch = list(batches(pieces, budget, random.permutation(len(pieces)).tolist()))
        plan += [epoch[index] for index in random.permutation(len(epoch))]
    groups = [{"params": list(tagger.head.parameters()), "lr": rate}]
    if backbone_rate:
        groups.append({"params": list(tagger.backbone.encoder.parameters()), "lr": backbone_rate})
    tagger.backbone.embeddings.requires_grad_(False)
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(10 * (step + 1) / len(plan), 1 - step / len(plan))
    )
    frozen = None if backbone_rate else _frozen_features(tagger.eval(), pieces, progress)
    tagger.train()
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        for step, batch in enumerate(plan, start=1):
            ids, shapes = map(torch.from_numpy, stack(pieces, batch))
            if frozen is None:
                with torch.autocast("cpu", torch.bfloat16):
                    features = tagger.features(ids)
            else:
                features = torch.stack([frozen[index] for index in batch])
            states = tagger.head.read(features.float(), shapes)
            loss = _loss(tagger.head, states, [pieces[i] for i in batch], [tags[i] for i in batch])
            optimiser.zero_grad()
            (loss / budget).backward()
            torch.nn.utils.clip_grad_norm_(tagger.head.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            progress.update("Training the extractor", step, len(plan))
    tagger.eval()
