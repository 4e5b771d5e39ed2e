"""Which labels a model treats alike. A label's embedding is its column of weights.

Positions and sizes on a map are (x, y) pairs, in the units of the SVG in inspection.html.
"""

import numpy as np

from tuplet.core.arrays import Floats

Point = list[float | str]  # x, y, font size, label

_NEIGHBOURS = 6
_MAP_SIZE = np.array([960, 560])
_MARGIN = np.array([80, 30])
_LONGEST_LABEL = 24  # characters, on a map


def embeddings(weights: Floats) -> Floats:
    """A unit row for each column of weights, about their mean."""
    centred = weights.T - weights.T.mean(axis=0)
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)


def neighbours(labels: list[str], embeddings: Floats) -> list[list[str]]:
    """For each label, the few others whose embeddings are nearest, the nearest first."""
    cosines = embeddings @ embeddings.T
    np.fill_diagonal(cosines, -np.inf)
    nearest = np.argsort(-cosines, axis=1)[:, : min(_NEIGHBOURS, len(labels) - 1)]
    return [[labels[other] for other in row] for row in nearest]


def points(labels: list[str], embeddings: Floats) -> list[Point]:
    """Where to write each label on a map. One that would cover an earlier label moves to the nearest free place."""
    offsets = _spiral()
    centres = np.zeros((len(labels), 2))
    half_sizes = np.zeros((len(labels), 2))
    written: list[Point] = []
    for rank, position in enumerate(_on_a_plane(embeddings)):
        text = labels[rank][:_LONGEST_LABEL]
        font_size = _font_size(rank)
        half_sizes[rank] = 0.31 * font_size * len(text) + 2, 0.6 * font_size  # a letter is about 0.62 em wide
        centres[rank] = _first_free(position + offsets, half_sizes[rank], centres[:rank], half_sizes[:rank])
        x, y = centres[rank].round().tolist()
        written.append([x, y, font_size, text])
    return written


def _on_a_plane(embeddings: Floats) -> Floats:
    """A position for each embedding, by t-SNE, stretched to fill the map."""
    from sklearn.manifold import TSNE

    perplexity = min(12, (len(embeddings) - 1) / 2)
    tsne = TSNE(perplexity=perplexity, metric="cosine", method="exact", init="random", random_state=0)
    plane = tsne.fit_transform(embeddings)
    in_unit_square = (plane - plane.min(axis=0)) / np.maximum(np.ptp(plane, axis=0), 1e-9)
    return in_unit_square * (_MAP_SIZE - 2 * _MARGIN) + _MARGIN


def _spiral() -> Floats:
    """Offsets that spread evenly from (0, 0), the nearest first: a sunflower's spiral, at the golden angle."""
    steps = np.arange(600)
    angles = 2.4 * steps
    return 5 * np.sqrt(steps)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def _font_size(rank: int) -> int:
    if rank < 12:
        return 18
    return 14 if rank < 50 else 12


def _first_free(places: Floats, half_size: Floats, other_centres: Floats, other_half_sizes: Floats) -> Floats:
    """The first of `places` where a box is on the map and clear of the other boxes, or failing that the very first."""
    distances = np.abs(places[:, None] - other_centres)  # (places, other boxes, 2)
    overlaps = (distances < half_size + other_half_sizes).all(axis=2).any(axis=1)
    is_outside = (np.abs(places - _MAP_SIZE / 2) + half_size > _MAP_SIZE / 2).any(axis=1)
    return places[np.argmin(overlaps | is_outside)]
