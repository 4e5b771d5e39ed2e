"""The most probable tuples that have a label in every field, as the first paper scores them."""

from collections.abc import Mapping, Sequence
from math import inf

import numpy as np

from tuplet.core.arrays import Floats, Ints, Mask
from tuplet.core.chain import Chain
from tuplet.photos.fields import EMPTY, OPTIONAL, Field
from tuplet.photos.labelling import ScoredTuple, rounded


def complete_tuples(fields: Sequence[Field], chain: Chain, log_partition: Floats, k: int) -> list[list[ScoredTuple]]:
    """Each row's k best, with `fields` in the chain's order. A probability is among all tuples."""
    # A dropped label keeps its share of the probability, or its photos would pass to the next best.
    chain = chain.restrict({t: _allowed(field) for t, field in enumerate(fields)})
    depth = k * (4 if any(field.merged for field in fields) else 2)
    return _best(fields, chain, log_partition, k, depth)


def _allowed(field: Field) -> Mask:
    allowed = np.array(list(map(bool, field.shown)))
    allowed[field.classes.index(EMPTY)] = field.name == OPTIONAL or not field.members
    return allowed


def _best(fields: Sequence[Field], chain: Chain, log_partition: Floats, k: int, depth: int) -> list[list[ScoredTuple]]:
    """Some paths show as the same tuple, or are their own place. So look `depth` deep, and deeper where need be."""
    paths, scores = chain.top_k(depth)
    exhausted = np.isneginf(scores[:, -1]) | (scores.shape[1] < depth)
    if any(field.merged for field in fields):
        scores = np.where(np.isneginf(scores), -inf, _merged_scores(fields, chain, paths))
    order = np.argsort(-scores, axis=1, kind="stable")
    paths = np.take_along_axis(paths, order[:, :, None], axis=1).tolist()
    logs = np.take_along_axis(scores, order, axis=1) - log_partition[:, None]
    probabilities, counts = rounded(np.exp(logs)), np.isfinite(logs).sum(axis=1).tolist()
    found = []
    for row in range(len(chain)):
        tuples = _distinct(fields, paths[row][: counts[row]], probabilities[row], k)
        if len(tuples) < k and not exhausted[row]:
            alone = Chain([unary[[row]] for unary in chain.unary], chain.pairwise)
            (tuples,) = _best(fields, alone, log_partition[[row]], k, 4 * depth)
        found.append(tuples)
    return found


def _distinct(fields: Sequence[Field], paths: list[list[int]], probabilities: list[float], k: int) -> list[ScoredTuple]:
    tuples: dict[tuple[str | None, ...], ScoredTuple] = {}
    for path, probability in zip(paths, probabilities, strict=False):
        if len(tuples) == k:
            break
        labels = {field.name: field.shown[number] or None for field, number in zip(fields, path, strict=True)}
        if not _its_own_place(labels):
            tuples.setdefault(tuple(labels.values()), {"labels": labels, "probability": probability})
    return list(tuples.values())


def _its_own_place(labels: Mapping[str, str | None]) -> bool:
    """The chain has no link between these two fields, so it cannot learn that a horse is not at a horse."""
    return labels.get("actor") is not None and labels["actor"] == labels.get("locative")


def _merged_scores(fields: Sequence[Field], chain: Chain, paths: Ints) -> Floats:
    """For each path, log Σ exp of the scores of all that are shown as it is."""
    rows = np.arange(len(paths))[:, None, None]
    total, before = np.zeros(()), paths
    for t, field in enumerate(fields):
        groups = [field.group(number) for number in range(len(field.classes))]
        widest = max(map(len, groups))
        members = np.array([group + [-1] * (widest - len(group)) for group in groups])[paths[:, :, t]]
        if t:
            links = chain.pairwise[t - 1][before[..., None], members[..., None, :]]
            total = np.logaddexp.reduce(total[..., None] + links, axis=2)
        total = total + np.where(members < 0, -inf, chain.unary[t][rows, members])
        before = members
    return np.logaddexp.reduce(total, axis=2)
