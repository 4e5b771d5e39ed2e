"""The most probable tuples that have a label in every field, as the first paper scores them.

The chain gives its best *paths*, which have a class for each field. Several paths may show as one tuple, where the user
has merged labels, and a path whose actor is its own locative is left out. So k tuples take more than k paths.
"""

from collections.abc import Mapping, Sequence
from math import inf

import numpy as np

from tuplet.core.arrays import Floats, Ints, Mask
from tuplet.core.chain import Chain
from tuplet.photos.fields import EMPTY, OPTIONAL, Field
from tuplet.photos.labelling import ScoredTuple, rounded

_PATHS_PER_TUPLE, _PATHS_PER_MERGED_TUPLE = 2, 4  # at the first try
_DEEPER = 4  # times as many paths, for a photo that is still short of tuples
_PADDING = -1  # in a row of class numbers


def complete_tuples(fields: Sequence[Field], chain: Chain, log_partition: Floats, k: int) -> list[list[ScoredTuple]]:
    """Each photo's k best tuples, with `fields` in the chain's order. A probability is among all tuples."""
    # `log_partition` still counts a dropped label, or its photos would pass to the next best.
    chain = chain.restrict({t: _allowed_classes(field) for t, field in enumerate(fields)})
    paths_per_tuple = _PATHS_PER_MERGED_TUPLE if _has_merged_labels(fields) else _PATHS_PER_TUPLE
    return _best_tuples(fields, chain, log_partition, k, depth=k * paths_per_tuple)


def _allowed_classes(field: Field) -> Mask:
    """Those that show as a label. The empty class is allowed only where a label is optional, or there is none."""
    allowed = np.array([bool(label) for label in field.shown])
    allowed[field.classes.index(EMPTY)] = field.name == OPTIONAL or not field.members
    return allowed


def _has_merged_labels(fields: Sequence[Field]) -> bool:
    return any(field.merged for field in fields)


def _best_tuples(
    fields: Sequence[Field], chain: Chain, log_partition: Floats, k: int, depth: int
) -> list[list[ScoredTuple]]:
    """The tuples among each photo's `depth` best paths. A photo that gets fewer than k is searched deeper."""
    paths, scores = chain.top_k(depth)
    has_no_more_paths = np.isneginf(scores[:, -1]) | (scores.shape[1] < depth)
    if _has_merged_labels(fields):
        scores = np.where(np.isneginf(scores), -inf, _merged_scores(fields, chain, paths))

    order = np.argsort(-scores, axis=1, kind="stable")
    sorted_paths = np.take_along_axis(paths, order[:, :, None], axis=1).tolist()
    log_probabilities = np.take_along_axis(scores, order, axis=1) - log_partition[:, None]
    probabilities = rounded(np.exp(log_probabilities))
    possible_counts = np.isfinite(log_probabilities).sum(axis=1).tolist()

    tuples_by_photo = []
    for row, count in enumerate(possible_counts):
        tuples = _distinct_tuples(fields, sorted_paths[row][:count], probabilities[row][:count], k)
        if len(tuples) < k and not has_no_more_paths[row]:
            one_photo = Chain([unary[[row]] for unary in chain.unary], chain.pairwise)
            (tuples,) = _best_tuples(fields, one_photo, log_partition[[row]], k, _DEEPER * depth)
        tuples_by_photo.append(tuples)
    return tuples_by_photo


def _distinct_tuples(
    fields: Sequence[Field], paths: list[list[int]], probabilities: list[float], k: int
) -> list[ScoredTuple]:
    """The first k different tuples that one photo's paths show as."""
    tuples: dict[tuple[str | None, ...], ScoredTuple] = {}
    for path, probability in zip(paths, probabilities, strict=True):
        labels = {field.name: field.shown[number] or None for field, number in zip(fields, path, strict=True)}
        if not _actor_is_locative(labels):
            tuples.setdefault(tuple(labels.values()), {"labels": labels, "probability": probability})
        if len(tuples) == k:
            break
    return list(tuples.values())


def _actor_is_locative(labels: Mapping[str, str | None]) -> bool:
    """The chain has no link between these two fields, so it cannot learn that a horse is not at a horse."""
    actor = labels.get("actor")
    return actor is not None and actor == labels.get("locative")


def _merged_scores(fields: Sequence[Field], chain: Chain, paths: Ints) -> Floats:
    """For each path, log Σ exp of the scores of all the paths that show as the same tuple.

    This is the forward recurrence, with each field cut down to the classes that share the path's label. `paths` is
    (n, depth, fields), and the messages are (n, depth, classes in a group).
    """
    rows = np.arange(len(paths))[:, None, None]
    groups = [_group_table(field)[paths[:, :, t]] for t, field in enumerate(fields)]
    messages = np.zeros(())
    for t, classes in enumerate(groups):
        if t > 0:
            links = chain.pairwise[t - 1][groups[t - 1][..., None], classes[..., None, :]]
            messages = np.logaddexp.reduce(messages[..., None] + links, axis=2)
        unary = np.where(classes == _PADDING, -inf, chain.unary[t][rows, classes])
        messages = messages + unary
    return np.logaddexp.reduce(messages, axis=2)


def _group_table(field: Field) -> Ints:
    """A row for each class, with all the classes that show as its label, padded to one width."""
    groups = [field.group(number) for number in range(len(field.classes))]
    width = max(map(len, groups))
    return np.array([group + [_PADDING] * (width - len(group)) for group in groups])
