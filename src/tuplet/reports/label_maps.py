"""Which labels a model treats alike. A label's embedding is its column of weights."""

import numpy as np

from tuplet.core.arrays import Floats

_NEIGHBOURS = 6
_MAP, _MARGIN = np.array([960, 560]), np.array([80, 30])  # width and height


def embeddings(weights: Floats) -> Floats:
    """A unit row for each column of weights, about their mean."""
    columns = weights.T - weights.T.mean(axis=0)
    return columns / np.maximum(np.linalg.norm(columns, axis=1, keepdims=True), 1e-12)


def neighbours(names: list[str], units: Floats) -> list[list[str]]:
    cosines = units @ units.T
    np.fill_diagonal(cosines, -np.inf)
    nearest = np.argsort(-cosines, axis=1)[:, : min(_NEIGHBOURS, len(names) - 1)]
    return [[names[other] for other in row] for row in nearest]


def placed(names: list[str], units: Floats) -> list[list[float | str]]:
    """[x, y, font size, label], by t-SNE. A label that would cover a commoner one moves to the nearest free place."""
    from sklearn.manifold import TSNE

    plane = TSNE(
        perplexity=min(12, (len(names) - 1) / 2), metric="cosine", method="exact", init="random", random_state=0
    ).fit_transform(units)
    plane = (plane - plane.min(axis=0)) / np.maximum(np.ptp(plane, axis=0), 1e-9) * (_MAP - 2 * _MARGIN) + _MARGIN
    turns = np.arange(600)
    spiral = 5 * np.sqrt(turns)[:, None] * np.column_stack([np.cos(2.4 * turns), np.sin(2.4 * turns)])
    points, boxes = [], np.zeros((0, 4))
    for rank, (name, centre) in enumerate(zip(names, plane, strict=True)):
        size = 18 if rank < 12 else 14 if rank < 50 else 12
        half, places = np.array([0.31 * size * len(name[:24]) + 2, 0.6 * size]), centre + spiral
        covers = (np.abs(places[:, None] - boxes[:, :2]) < half + boxes[:, 2:]).all(axis=2).any(axis=1)
        outside = (np.abs(places - _MAP / 2) + half > _MAP / 2).any(axis=1)
        place = places[np.argmin(covers | outside)]
        boxes = np.vstack([boxes, [*place, *half]])
        points.append([*place.round().tolist(), size, name[:24]])
    return points
