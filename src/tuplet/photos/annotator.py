"""Annotator: learns ⟨predicate, actor, locative⟩ from captioned photos, and gives it to any photo."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from tuplet.encoders.photo_encoder import DEFAULT_ENCODER, PhotoEncoder
from tuplet.encoders.pretrained import Pretrained
from tuplet.errors import InputError
from tuplet.io.model_file import BUILT_IN, read_model, write_model
from tuplet.io.photo_files import Paths, find_photos
from tuplet.photos.fields import check_field
from tuplet.photos.model import KIND, Labelling, PhotoModel
from tuplet.progress import SILENT, Progress

if TYPE_CHECKING:
    from tuplet.captions.extractor import TupleExtractor
    from tuplet.photos.archive import Captions
    from tuplet.photos.label_vectors import Kind
    from tuplet.photos.vocabulary import Example

MAX_K = 1000
_CHUNK = 256  # photos labelled at a time, at k = 5


class Annotation(Labelling):
    image: str


class Annotator:
    """Labels photos. A new one has the built-in model; `model` is the path of a saved one.

    `device` is "auto", "cpu", "cuda" or "mps". A photo that cannot be read goes to `progress.skip`,
    which warns by default, and the rest finish.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        device: str = "auto",
        progress: Progress = SILENT,
    ) -> None:
        self.device = device
        self.progress = progress
        self.held_out: list[tuple[Labelling, Example]] = []
        self._model = PhotoModel.from_file(read_model(model, KIND)) if model else None
        self._encoder: PhotoEncoder | None = None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return cls(path)

    @property
    def model(self) -> PhotoModel:
        self._model = self._model or PhotoModel.from_file(read_model(BUILT_IN / "annotator.safetensors", KIND))
        return self._model

    def annotate(self, photos: Paths, k: int = 5, *, given: Mapping[str, str] | None = None) -> list[Annotation]:
        """The k most probable complete tuples of each photo in these files and folders.

        `given` fixes fields, as in {"locative": "beach"}, and probabilities are then conditional on it.
        """
        return list(self.stream(photos, k, given=given))

    def stream(self, photos: Paths, k: int = 5, *, given: Mapping[str, str] | None = None) -> Iterator[Annotation]:
        """`annotate`, giving results as they come."""
        if not 1 <= k <= MAX_K:
            raise InputError(f"k is {k}, and must be from 1 to {MAX_K:,}.")
        masks = self.model.masks(given or {})
        encoded = self._encode(find_photos(photos), self.model.encoder)
        while chunk := list(islice(encoded, min(_CHUNK, 5 * _CHUNK // k))):
            names, vectors = zip(*chunk, strict=True)
            for name, labelling in zip(names, self.model.label(np.array(vectors, np.float32), k, masks), strict=True):
                yield {"image": name, **labelling}

    def fit(
        self,
        photos: Paths,
        captions: "Captions",
        *,
        encoder: str | os.PathLike[str] = DEFAULT_ENCODER,
        label_vectors: "Kind | Mapping[str, Kind]" = "ind+text",
        word_vectors: str | os.PathLike[str] | None = None,
        prior: bool = True,
        penalty: str = "ridge",
        max_labels: int = 400,
        exclude: Mapping[str, Collection[str]] | None = None,
        extractor: "TupleExtractor | None" = None,
        random_state: int = 0,
    ) -> Self:
        """Learn a new model from captioned photos. Nothing of the present one is kept.

        captions: a caption file, a dict from photo name to its caption or captions, or (name, caption) pairs.
        encoder: a CLIP-family model, by hub name or folder.
        label_vectors: "ind", "ser", "scwr", "text", several joined by "+", or "combo" for each field's
            best on held-out photos. In a dict by field, a value may also be a dict from label to
            vector, or a list of kinds and such dicts.
        word_vectors: the word2vec file for "scwr".
        prior: whether to start from the encoder's zero-shot scores.
        max_labels, exclude: how many labels a field keeps, and by field, words that must not be among them.

        Afterwards `held_out` pairs answers for photos that a trial model never saw with their captions' tuples.
        """
        # Annotating needs none of these, and scikit-learn takes a second to import.
        from tuplet.captions.extractor import TupleExtractor
        from tuplet.estimators.chain_crf import ChainCRF
        from tuplet.photos.archive import read_archive
        from tuplet.photos.label_vectors import LabelVectors, parse_kinds
        from tuplet.photos.training import train_model

        # Whatever can be refused is refused before the long encoding.
        kinds = parse_kinds(label_vectors, word_vectors is not None)
        ChainCRF(penalty).check_settings()
        if max_labels < 1:
            raise InputError(f"max_labels is {max_labels}, and must be 1 or more.")
        excluded = {check_field(name): words for name, words in (exclude or {}).items()}
        archive = read_archive(
            find_photos(photos),
            captions,
            extractor or TupleExtractor(progress=self.progress),
            max_labels,
            excluded,
        )
        self.progress.note(archive.report)
        pretrained = Pretrained.find(os.fspath(encoder), self.progress)
        source = LabelVectors(archive.vocabulary, PhotoEncoder(pretrained, self.device, self.progress), word_vectors)
        for name, parts in kinds.items():
            source.matrix(name, [part for part in parts if part != "combo"] + ["scwr"] * bool(source.words))

        encoded = dict(self._encode(archive.photos, pretrained))
        self._encoder = None  # frees the network's memory for the fit
        if not encoded:
            raise InputError("None of the captioned photos could be read.")
        rows = [row for row, photo in enumerate(archive.photos) if photo in encoded]
        model, self.held_out = train_model(
            np.array(list(encoded.values()), dtype=np.float32),
            [archive.vocabulary.examples[row] for row in rows],
            [archive.groups[row] for row in rows],
            source,
            kinds,
            prior=prior,
            penalty=penalty,
            seed=random_state,
            progress=self.progress,
        )
        self._model = replace(model, training=model.training | archive.counts | {"photos": len(rows)})
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file. It holds labels and weights, and no photo, caption or file name."""
        write_model(path, self.model.to_file())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_encoder": None, "progress": SILENT}

    def _encode(self, photos: Sequence[str], pretrained: Pretrained) -> Iterator[tuple[str, NDArray[np.float16]]]:
        if self._encoder is None or self._encoder.model != pretrained:
            self._encoder = PhotoEncoder(pretrained, self.device, self.progress)
        for done, photo in enumerate(self._encoder.encode(photos), start=1):
            self.progress.update("Encoding photos", done, len(photos))
            if photo.vector is None:
                self.progress.skip(str(photo.path), str(photo.error))
            else:
                yield str(photo.path), photo.vector
