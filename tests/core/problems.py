"""Small random losses, for the tests of the loss and of the solvers."""

import numpy as np
from scipy import sparse

from tuplet.core.crf import ChainLoss
from tuplet.core.likelihood import UNKNOWN, Tuples


def problem(seed, unknown=0.4, rows=12):
    """Per-field features, dense and sparse, tall and wide label vectors, and a prior on the first field."""
    random = np.random.default_rng(seed)
    sizes = random.integers(2, 5, 1 + seed % 4)

    def matrix(length):
        values = random.normal(1, 1, (length, random.integers(2, 7)))
        return sparse.csr_array(values * (values > 0.5)) if random.random() < 0.4 else values

    features, vectors = [matrix(rows) for _ in sizes], [matrix(size) for size in sizes]
    labels = random.integers(sizes, size=(3 * rows, len(sizes)))
    labels[random.random(labels.shape) < unknown] = UNKNOWN
    tuples = Tuples(np.sort(random.integers(rows, size=len(labels))), labels, random.uniform(0.5, 2, len(labels)))
    priors = [random.normal(size=(features[0].shape[1], sizes[0]))] + [None] * (len(sizes) - 1)
    loss = ChainLoss(features, vectors, tuples, priors)
    return loss, [random.normal(0, 0.5, block.shape) for block in loss.start()], features, tuples
