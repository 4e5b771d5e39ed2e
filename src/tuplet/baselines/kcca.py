"""KCCA: rank the training captions for a photo, and answer with the best one's tuples."""

from collections.abc import Sequence
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.kernel_approximation import Nystroem
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from tuplet.core.arrays import Floats, row_blocks
from tuplet.errors import InputError, require_extra
from tuplet.estimators.chain_crf import TopK
from tuplet.estimators.checks import FLOAT_TYPES, Seed, check_k
from tuplet.estimators.labels import Label

CaptionTuples: TypeAlias = Sequence[Sequence[Label]]  # the tuples of one caption


class KCCA(BaseEstimator):
    """Kernel canonical correlation between photos and their captions, after Hodosh, Young and Hockenmaier 2013.

    Photos have a Gaussian kernel, and captions the cosine of their TF-IDF words. It needs the `baselines` extra.

    Parameters
    ----------
    n_components : how many canonical directions cca-zoo finds.
    shrinkage : from 0, for plain CCA, to 1, for PLS.
    gamma : the Gaussian kernel's width is the photos' mean squared distance, divided by this.
    landmarks : Nyström's method approximates each kernel with this many rows. With no more rows, it is exact.
    random_state : seeds the choice of landmarks.
    """

    def __init__(
        self,
        n_components: int = 64,
        *,
        shrinkage: float = 0.001,
        gamma: float = 1.0,
        landmarks: int = 1500,
        random_state: Seed = 0,
    ) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.gamma = gamma
        self.landmarks = landmarks
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Sequence[Sequence[CaptionTuples]], captions: Sequence[Sequence[str]]) -> Self:
        """X has a row for each photo, `captions` a list for each photo, and y a list of tuples for each caption."""
        require_extra("baselines")
        from cca_zoo.linear import RidgeCCA

        photos = validate_data(self, X, dtype=FLOAT_TYPES)
        check_consistent_length(photos, y, captions)
        answer_captions, self.tuples_ = _captions_with_tuples(captions, y)

        tfidf = TfidfVectorizer(sublinear_tf=True)
        texts = tfidf.fit_transform([" ".join(photo_captions) for photo_captions in captions])
        n_landmarks = min(self.landmarks, len(photos))
        mean_squared_distance = 2 * photos.var(axis=0).sum()
        gamma = self.gamma / (mean_squared_distance or 1)
        self.kernel_ = Nystroem(gamma=gamma, n_components=n_landmarks, random_state=self.random_state).fit(photos)
        text_kernel = Nystroem("linear", n_components=n_landmarks, random_state=self.random_state).fit(texts)

        photo_view = self.kernel_.transform(photos)
        text_view = text_kernel.transform(texts)
        self.mean_ = photo_view.mean(axis=0)
        text_mean = text_view.mean(axis=0)
        cca = RidgeCCA(min(self.n_components, len(photos)), shrinkage=self.shrinkage).fit([photo_view, text_view])
        self.directions_, text_directions = cca.weights_

        # A linear kernel's map is one matrix, which is cheaper to multiply through first.
        word_directions = sparse.csr_array(text_kernel.components_).T @ (text_kernel.normalization_.T @ text_directions)
        self.captions_ = normalize(tfidf.transform(answer_captions) @ word_directions - text_mean @ text_directions)
        return self

    def predict_top_k(self, X: ArrayLike, k: int = 5) -> TopK:
        """The best caption's first k tuples, which share the probability. None fills the rest."""
        check_k(k)
        check_is_fitted(self)
        photos = validate_data(self, X, reset=False, dtype=FLOAT_TYPES)
        projected: Floats = (self.kernel_.transform(photos) - self.mean_) @ self.directions_
        blocks = row_blocks(len(photos), len(self.captions_))
        best_captions = np.concatenate([(projected[rows] @ self.captions_.T).argmax(axis=1) for rows in blocks])

        n_fields = len(self.tuples_[0][0])
        labels = np.full((len(photos), k, n_fields), None)
        probabilities = np.zeros((len(photos), k))
        for row, caption in enumerate(best_captions):
            tuples = self.tuples_[caption][:k]
            labels[row, : len(tuples)] = tuples
            probabilities[row, : len(tuples)] = 1 / len(tuples)
        return TopK(labels, probabilities)


def _captions_with_tuples(
    captions: Sequence[Sequence[str]], y: Sequence[Sequence[CaptionTuples]]
) -> tuple[list[str], list[list[tuple[Label, ...]]]]:
    """The captions that can serve as an answer, and the distinct tuples of each."""
    kept_captions, kept_tuples = [], []
    for photo_captions, photo_tuples in zip(captions, y, strict=True):
        for caption, tuples in zip(photo_captions, photo_tuples, strict=True):
            if len(tuples) > 0:
                kept_captions.append(caption)
                kept_tuples.append(list(dict.fromkeys(map(tuple, tuples))))
    if not kept_captions:
        raise InputError("No caption has a tuple.")
    return kept_captions, kept_tuples
