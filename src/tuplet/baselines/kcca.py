"""KCCA: rank the training captions for a photo, and answer with the best one's tuples."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.kernel_approximation import Nystroem
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from tuplet.core.arrays import Floats, row_blocks
from tuplet.errors import InputError, require_extra
from tuplet.estimators.chain_crf import TopK
from tuplet.estimators.fitting import check_k


class KCCA(BaseEstimator):
    """Kernel canonical correlation between photos and their captions, after Hodosh, Young and Hockenmaier 2013.

    Photos have a Gaussian kernel, whose width is their mean squared distance over `gamma`, and captions the cosine of
    their TF-IDF words. Nyström's method approximates each with `landmarks` rows, and is exact with no more rows than
    that. cca-zoo finds `n_components` directions, with `shrinkage` from 0, for plain CCA, to 1, for PLS.
    """

    def __init__(
        self,
        n_components: int = 64,
        *,
        shrinkage: float = 0.001,
        gamma: float = 1.0,
        landmarks: int = 1500,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.gamma = gamma
        self.landmarks = landmarks
        self.random_state = random_state

    def fit(self, X: Any, y: Sequence[Sequence[Sequence[Sequence[Any]]]], captions: Sequence[Sequence[str]]) -> Self:
        """`captions` has a list for each row of X, and y a list of tuples for each of those captions."""
        require_extra("baselines")
        from cca_zoo.linear import RidgeCCA

        X = validate_data(self, X, dtype=[np.float64, np.float32])
        check_consistent_length(X, y, captions)
        said = [pair for row in zip(captions, y, strict=True) for pair in zip(*row, strict=True) if len(pair[1])]
        if not said:
            raise InputError("No caption has a tuple.")
        self.tuples_ = [list(dict.fromkeys(map(tuple, tuples))) for _, tuples in said]
        words = TfidfVectorizer(sublinear_tf=True)
        texts = words.fit_transform([" ".join(row) for row in captions])
        settings = {"n_components": min(self.landmarks, len(X)), "random_state": self.random_state}
        self.kernel_ = Nystroem(gamma=self.gamma / (2 * X.var(axis=0).sum() or 1), **settings).fit(X)
        text_kernel = Nystroem("linear", **settings).fit(texts)
        views = [self.kernel_.transform(X), text_kernel.transform(texts)]
        self.mean_, text_mean = (view.mean(axis=0) for view in views)
        cca = RidgeCCA(min(self.n_components, len(X)), shrinkage=self.shrinkage).fit(views)
        self.directions_, text_directions = cca.weights_
        # A linear kernel's map is one matrix, which is cheaper to multiply through first.
        by_word = sparse.csr_array(text_kernel.components_).T @ (text_kernel.normalization_.T @ text_directions)
        self.captions_ = normalize(words.transform([text for text, _ in said]) @ by_word - text_mean @ text_directions)
        return self

    def predict_top_k(self, X: Any, k: int = 5) -> TopK:
        """The best caption's first k tuples, which share the probability. None fills the rest."""
        check_k(k)
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=[np.float64, np.float32])
        photos: Floats = (self.kernel_.transform(X) - self.mean_) @ self.directions_
        best = [(photos[rows] @ self.captions_.T).argmax(axis=1) for rows in row_blocks(len(X), len(self.tuples_))]
        found = TopK(np.full((len(X), k, len(self.tuples_[0][0])), None), np.zeros((len(X), k)))
        for row, caption in enumerate(np.concatenate(best)):
            tuples = self.tuples_[caption][:k]
            found.labels[row, : len(tuples)], found.probabilities[row, : len(tuples)] = tuples, 1 / len(tuples)
        return found
