"""What a model keeps of where its training photos lie."""

from dataclasses import replace

import numpy as np

from tuplet.core.arrays import Floats, eigh, row_blocks
from tuplet.photos.encoder import PhotoEncoder
from tuplet.photos.model import Doubt
from tuplet.photos.prompts import NON_PHOTOS, PHOTOS

_MOST_AXES = 192
_SURE = 0.98  # of the training photos, at the least, are not uncertain
_LEAST_LIMIT = 0.02


def principal_spread(vectors: Floats, centre: Floats) -> Floats:
    """The vectors' longest principal axes, a row each, as long as the deviation along it."""
    blocks = (vectors[rows] - centre for rows in row_blocks(*vectors.shape))
    variances, axes = eigh(sum(block.T @ block for block in blocks) / len(vectors))
    longest = slice(-min(_MOST_AXES, len(vectors)), None)
    return (axes[:, longest] * np.sqrt(variances[longest].clip(0))).T.astype(np.float32)


def new_doubt(encoder: PhotoEncoder) -> Doubt:
    return Doubt(encoder.encode_text(NON_PHOTOS), encoder.encode_text(PHOTOS), _LEAST_LIMIT)


def trusting(doubt: Doubt, vectors: Floats) -> Doubt:
    """With a limit that nearly all these photos are under, so that an archive of scans keeps its scans."""
    margins = np.concatenate([doubt.margins(vectors[rows]) for rows in row_blocks(*vectors.shape)])
    return replace(doubt, limit=max(doubt.limit, float(np.quantile(margins, _SURE, method="higher"))))
