"""Annotator: learns tuples from captioned photos, gives them to any photo, and searches by them."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tuplet.core.arrays import Floats, Mask
from tuplet.encoders.pretrained import Pretrained
from tuplet.errors import InputError, require_extra
from tuplet.io.model_file import read_model, write_model
from tuplet.io.paths import Paths, absolute, as_list
from tuplet.io.results import Results
from tuplet.parallel.cluster import Cluster
from tuplet.parallel.maps import batched, distribute
from tuplet.photos import layouts, wording
from tuplet.photos.encoder import DEFAULT_ENCODER, PhotoEncoder
from tuplet.photos.files.finding import find_photos
from tuplet.photos.model import KIND, Labelling, PhotoModel, built_in_model
from tuplet.photos.prompts import text_vectors
from tuplet.photos.search import Match, best_matches
from tuplet.photos.wording import Words, by_field
from tuplet.progress import SILENT, Progress

if TYPE_CHECKING:
    from tuplet.photos.training.archive import Extractor
    from tuplet.photos.training.label_vectors import Kind
    from tuplet.photos.training.sources import Captions, TupleTables
    from tuplet.photos.training.vocabulary import Example

MAX_K = 1000
_CHUNK = 128  # photos labelled at a time, at k = 5, and sent to a worker at a time
_SEARCHED = 8_000_000  # features and scores at a time, so about 4,000 photos


class Annotation(Labelling):
    image: str


class Annotator:
    """Labels photos. A new one has the built-in model; `model` is the path of a saved one.

    `device` is "auto", "cpu", "cuda" or "mps". `cluster` is a `dask.distributed.Client`, or its scheduler's
    address. A photo that cannot be read goes to `progress.skip`, which warns by default, and the rest finish.
    Wherever photos are given as files and folders, `exclude` takes patterns such as "*.png" or "2019/private".
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        device: str = "auto",
        cluster: Cluster = None,
        progress: Progress = SILENT,
    ) -> None:
        self.device, self.cluster, self.progress = device, cluster, progress
        self.held_out: list[tuple[Labelling, Example]] = []
        self._model = PhotoModel.from_file(read_model(model, KIND)) if model else None
        self._opened: PhotoEncoder | None = None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return cls(path)

    @property
    def model(self) -> PhotoModel:
        return self._model or built_in_model()

    def annotate(
        self, photos: Paths, k: int = 5, *, given: Words | None = None, exclude: Collection[str] = ()
    ) -> Results[Annotation]:
        """The k most probable complete tuples of each photo in these files and folders.

        `given` fixes fields, as in {"locative": "beach"}, and probabilities are then conditional on it.
        """
        return Results(self.stream(photos, k, given=given, exclude=exclude), layouts.annotations(self.model.fields))

    def stream(
        self,
        photos: Paths,
        k: int = 5,
        *,
        given: Words | None = None,
        exclude: Collection[str] = (),
        limit: int | None = None,
    ) -> Iterator[Annotation]:
        """`annotate`, giving results as they come, for the first `limit` photos or for all."""
        if not 1 <= k <= MAX_K:
            raise InputError(f"k is {k}, and must be from 1 to {MAX_K:,}.")
        found, fixed = find_photos(photos, exclude)[:limit], by_field(given, self.model.fields)
        model, masks = self._knowing(fixed), {}
        for name, words in fixed.items():
            field = model.fields[name]
            allowed = [number for word in words for number in field.group(wording.known(field, word))]
            masks[model.place(name)] = np.isin(np.arange(len(field.classes)), allowed)
        work = partial(_labellings, self._encoder(model.encoder), model, k, masks)
        for name, labelling in self._run(work, found):
            yield {"image": name} | labelling

    def search(
        self, photos: Paths, k: int = 20, *, where: Words | None = None, exclude: Collection[str] = (), **roles: Any
    ) -> Results[Match]:
        """The k photos likeliest to show all that is asked, as in `search(photos, actor="dog", locative="beach")`.

        `where` takes the same as a dict. A field may have a list of words, and a word need not be a label.
        """
        query = by_field({**(where or {}), **roles}, self.model.fields)
        if not query or k < 1:
            raise InputError(f"Ask for 1 photo or more, by one field or more of {', '.join(self.model.fields)}.")
        found, model = find_photos(photos, exclude), self._knowing(query)
        width = len(model.centre) + sum(len(field.classes) for field in model.chain)
        encoded = batched(self._run(partial(_vectors, self._encoder(model.encoder)), found), 1 + _SEARCHED // width)
        batches = (([name for name, _ in batch], _stacked(vector for _, vector in batch)) for batch in encoded)
        return Results(best_matches(model, query, batches, k), layouts.MATCHES)

    def add(self, labels: Words) -> Self:
        """Add labels by name, as in {"actor": ["alpaca", "llama"]}, with no retraining."""
        self._model = wording.adding(self.model, by_field(labels, self.model.fields), self._embed)
        return self

    def drop(self, labels: Words) -> Self:
        """Never give these labels. The others' probabilities stay as they were."""
        self._model = wording.dropping(self.model, by_field(labels, self.model.fields))
        return self

    def use_vocabulary(self, path: str | os.PathLike[str], encoding: str = "utf-8-sig") -> Self:
        """Allow and merge labels as a table of field, word and label says, with no retraining."""
        self._model = wording.reworded(
            self.model, wording.read_vocabulary(path, self.model.fields, encoding), self._embed
        )
        return self

    def fit(
        self,
        photos: Paths,
        captions: "Captions | None" = None,
        *,
        tuples: "TupleTables" = (),
        fields: Sequence[str] | None = None,
        vocabulary: str | os.PathLike[str] | None = None,
        drop: Words | None = None,
        max_labels: int = 400,
        exclude: Collection[str] = (),
        encoder: str | os.PathLike[str] = DEFAULT_ENCODER,
        label_vectors: "Kind | Mapping[str, Kind] | None" = None,
        word_vectors: str | os.PathLike[str] | None = None,
        prior: bool = True,
        penalty: str = "ridge",
        extractor: "Extractor | None" = None,
        image_column: str | None = None,
        caption_column: str | None = None,
        encoding: str = "utf-8-sig",
        random_state: int = 0,
    ) -> Self:
        """Learn a new model from photos' captions or tuples. Nothing of the present one is kept.

        captions: a caption file, a dict from photo name to its caption or captions, or (name, caption) pairs.
            By default, those in and beside the photos.
        tuples: tables with a column of photo names and one for each field, or dicts with "image" and the fields.
        fields: which to learn, of predicate, actor, patient, locative and the columns of `tuples`.
        vocabulary, drop, max_labels: a table that allows and merges words; by field, words that must not be labels;
            and how many of the captions' words a field keeps.
        encoder: a CLIP-family model, by hub name or folder.
        label_vectors: "ind", "ser", "scwr", "text", several joined by "+", or "combo" for each field's
            best on held-out photos. In a dict by field, where "" stands for all others, a value may also be a dict
            from label to vector, or a list of kinds and such dicts.
        word_vectors: the word2vec file for "scwr".
        prior: whether to start from the encoder's zero-shot scores.
        image_column, caption_column, encoding: how to read the tables.

        Afterwards `held_out` pairs answers for photos that a trial model never saw with their own tuples.
        """
        require_extra("photos")
        # Annotating needs none of these, and scikit-learn takes a second to import.
        from tuplet.captions.extractor import TupleExtractor
        from tuplet.estimators.chain_crf import ChainCRF, check_label_counts
        from tuplet.photos.fields import chain_order
        from tuplet.photos.training.afresh import train_model
        from tuplet.photos.training.archive import read_archive
        from tuplet.photos.training.label_vectors import LabelVectors, parse_kinds
        from tuplet.photos.training.sources import gather
        from tuplet.photos.training.vocabulary import Choices

        # Whatever can be refused is refused before the long encoding.
        ChainCRF(penalty).check_settings()
        if max_labels < 1:
            raise InputError(f"max_labels is {max_labels}, and must be 1 or more.")
        found = find_photos(arguments := as_list(photos), exclude)
        reading = {"image_column": image_column, "caption_column": caption_column, "encoding": encoding}
        sources = gather(
            found, list(filter(os.path.isdir, arguments)), captions, tuples, fields, reading, self.progress
        )
        kinds = parse_kinds(label_vectors, sources.fields, word_vectors is not None)
        wishes = wording.read_vocabulary(vocabulary, sources.fields, encoding) if vocabulary else {}
        choices = Choices(sources.fields, max_labels, by_field(drop, sources.fields), wishes)
        extractor = extractor or TupleExtractor(cluster=self.cluster, progress=self.progress)
        archive = read_archive(found, sources, extractor, choices)
        self.progress.note(archive.report)
        check_label_counts([len(archive.vocabulary.labels[name]) for name in chain_order(sources.fields)])
        source = LabelVectors(archive.vocabulary, self._encoder(Pretrained.find(encoder, self.progress)), word_vectors)
        source.check(kinds)

        encoded = dict(self._run(partial(_vectors, source.encoder), archive.photos))
        source.encoder.release()
        if not encoded:
            raise InputError("None of the photos that have a caption or a tuple could be read.")
        rows = [row for row, photo in enumerate(archive.photos) if photo in encoded]
        model, self.held_out = train_model(
            _stacked(encoded.values()),
            [archive.vocabulary.examples[row] for row in rows],
            [archive.groups[row] for row in rows],
            source,
            kinds,
            prior=prior,
            penalty=penalty,
            seed=random_state,
            progress=self.progress,
        )
        model = replace(model, training={"photos": len(rows), **archive.counts, **model.training})
        self._model = wording.trained_with(model, wishes, partial(text_vectors, source.encoder))
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file. It holds labels and weights, and no photo, caption or file name."""
        write_model(path, self.model.to_file())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_opened": None, "cluster": None, "progress": SILENT}

    def _encoder(self, pretrained: Pretrained) -> PhotoEncoder:
        if self._opened is None or self._opened.model != pretrained:
            self._opened = PhotoEncoder(pretrained, self.device, self.progress)
        return self._opened

    def _knowing(self, words: Mapping[str, Sequence[str]]) -> PhotoModel:
        """The model with these labels, for one call. A new one may be a slip of the keys, so the user is told."""
        model = wording.adding(self.model, words, self._embed)
        for name, field in model.fields.items():
            for label in field.classes[len(self.model.fields[name].classes) :]:
                self.progress.note(f"The model never learnt the {name} {label!r}, so it goes by the word's meaning.")
        return model

    def _embed(self, labels: Mapping[str, Sequence[str]]) -> dict[str, Floats]:
        return text_vectors(self._encoder(self.model.encoder), labels)

    def _run(self, work: Any, photos: list[str]) -> Iterator[tuple[str, Any]]:
        """Each photo that `work` could read, with its result. It gives the reason, as text, for any other."""
        results = distribute(work, absolute(photos), self.cluster, _CHUNK)
        for done, (name, result) in enumerate(zip(photos, results, strict=True), start=1):
            self.progress.update("Encoding photos", done, len(photos))
            if isinstance(result, str):
                self.progress.skip(name, result)
            else:
                yield name, result


def _stacked(vectors: Iterable[Floats]) -> Floats:
    return np.array(list(vectors)).astype(np.float32)


def _vectors(encoder: PhotoEncoder, paths: Iterable[str]) -> Iterator[Any]:
    return (photo.error if photo.vector is None else photo.vector for photo in encoder.encode(paths))


def _labellings(
    encoder: PhotoEncoder, model: PhotoModel, k: int, masks: Mapping[int, Mask], paths: Iterable[str]
) -> Iterator[Labelling | str]:
    for chunk in batched(_vectors(encoder, paths), max(1, min(_CHUNK, 5 * _CHUNK // k))):
        vectors = [vector for vector in chunk if not isinstance(vector, str)]
        labellings = iter(model.label(_stacked(vectors), k, masks) if vectors else ())
        yield from (vector if isinstance(vector, str) else next(labellings) for vector in chunk)
