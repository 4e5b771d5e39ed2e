"""What a model keeps of its training photos: how their vectors vary, and how unlike photos they may look."""

from dataclasses import replace

import numpy as np

from tuplet.core.arrays import Floats, eigh, row_blocks
from tuplet.photos.encoder import PhotoEncoder
from tuplet.photos.model import Doubt
from tuplet.photos.prompts import NON_PHOTOS, PHOTOS

_MOST_AXES = 192
_TRUSTED_SHARE = 0.98  # at least this share of the training photos is not uncertain
_LEAST_LIMIT = 0.02


def principal_spread(vectors: Floats, centre: Floats) -> Floats:
    """The vectors' longest principal axes, a row each, as long as the standard deviation along it."""
    blocks = (vectors[rows] - centre for rows in row_blocks(*vectors.shape))
    covariance = sum(block.T @ block for block in blocks) / len(vectors)
    variances, axes = eigh(covariance)
    longest = slice(-min(_MOST_AXES, len(vectors)), None)
    deviations = np.sqrt(variances[longest].clip(0))
    return (axes[:, longest] * deviations).T.astype(np.float32)


def new_doubt(encoder: PhotoEncoder) -> Doubt:
    """The test of whether a picture is a photo, before any training photo has been seen."""
    return Doubt(encoder.encode_text(NON_PHOTOS), encoder.encode_text(PHOTOS), _LEAST_LIMIT)


def with_limit_above(doubt: Doubt, vectors: Floats) -> Doubt:
    """The test with a limit that nearly all these photos are under, so that an archive of scans keeps its scans."""
    margins = np.concatenate([doubt.margins(vectors[rows]) for rows in row_blocks(*vectors.shape)])
    limit = float(np.quantile(margins, _TRUSTED_SHARE, method="higher"))
    return replace(doubt, limit=max(doubt.limit, limit))
