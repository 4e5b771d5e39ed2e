"""Annotator: learns tuples from captioned photos, gives them to any photo, and searches by them.

A photo passes through `inputs` (what the caller gave), `pipeline` (the encoder and then the model, here or on a
cluster) and `answers` (what the user has said of it), in that order.
"""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Self

from tuplet.core.arrays import Floats
from tuplet.encoders.pretrained import Pretrained
from tuplet.errors import InputError, require_extra
from tuplet.io.model_file import write_model
from tuplet.io.paths import Paths
from tuplet.parallel.cluster import Cluster
from tuplet.photos import layouts, pipeline, wording
from tuplet.photos.answered_search import answered_matches
from tuplet.photos.answers import Answer, AnswerRows, read_answers
from tuplet.photos.asking import Phrases, build_query, given_masks, phrases
from tuplet.photos.encoder import DEFAULT_ENCODER, PhotoEncoder
from tuplet.photos.files.finding import find_photos
from tuplet.photos.inputs import Inputs, Photos, example_vectors, find_inputs, only_paths
from tuplet.photos.labelling import Annotation, Match
from tuplet.photos.model import PhotoModel
from tuplet.photos.prompts import text_vectors
from tuplet.photos.search import Query
from tuplet.photos.storage import built_in_model, from_file, open_model, to_file
from tuplet.photos.wording import Words, by_field
from tuplet.progress import SILENT, Progress, as_progress
from tuplet.results.collection import Results

if TYPE_CHECKING:
    from tuplet.photos.training.examples import Extractor
    from tuplet.photos.training.held_out import HeldOut
    from tuplet.photos.training.label_vectors import Kind
    from tuplet.photos.training.sources import Captions, TupleTables
    from tuplet.photos.training.starting_model import Start

MAX_K = 1000
_PHOTOS_PER_TASK = 128  # photos sent to a cluster's worker at a time
_SEARCHED_AT_ONCE = 4096  # photos


class Annotator:
    """Labels photos with tuples, searches them, and learns from their captions.

    model: the path of a saved model. By default, the built-in one.
    device: where the encoder runs: "auto", "cpu", "cuda" or "mps".
    cluster: a `dask.distributed.Client`, or its scheduler's address, whose workers share the photos.
    progress: True for progress bars, or a `Progress` of your own. A photo that cannot be read goes to its `skip`,
        which warns by default, and the rest finish.
    exact: never take the encoder's fast path, in int8.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        device: str = "auto",
        cluster: Cluster = None,
        progress: Progress | bool = False,
        exact: bool = False,
    ) -> None:
        self.device = device
        self.cluster = cluster
        self.progress = as_progress(progress)
        self.exact = exact
        self.held_out: HeldOut = []
        self._model = open_model(model) if model else None
        self._encoder: PhotoEncoder | None = None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The annotator that `save` wrote to `path`."""
        return cls(path)

    @property
    def model(self) -> PhotoModel:
        """The labels and weights in use."""
        return self._model or built_in_model()

    @property
    def encoder(self) -> PhotoEncoder:
        """The model's encoder. Its networks load when they are first needed."""
        return self._encoder_for(self.model.encoder, self.model.exact)

    def annotate(
        self,
        photos: Photos,
        k: int = 5,
        *,
        given: Words | None = None,
        exclude: Collection[str] = (),
        complete: bool = False,
        answers: AnswerRows | None = None,
    ) -> Results[Annotation]:
        """Up to k tuples for each photo, the best first. A tuple has None in any field that has no likely label.

        photos: a file, a folder, a Pillow image or a NumPy array; any iterable of those; an N×H×W×C array; or a
            mapping from a name to an image. An array is H×W, H×W×3 (RGB) or H×W×4 (RGBA), of uint8, uint16, or floats
            from 0 to 1. The result for an image in memory has a "key", which is its place in `photos` or its name
            in the mapping, and its "image" is "<image KEY>".
        given: fields to fix, as in {"locative": "beach"}. Probabilities are then conditional on them.
        exclude: patterns for files and folders to pass over, such as "*.png" or "2019/private".
        complete: give the k most probable tuples that have a label in every field, however unlikely.
        answers: the file of `tuplet review`, or its rows. They are obeyed.
        """
        inputs = Inputs(find_inputs(photos, exclude), self.encoder, self.progress, with_previews=True)
        annotations = list(self._annotations(inputs, k, given, complete, answers))
        layout = layouts.annotations(self.model.fields)
        return Results(annotations, layouts.with_previews(layout, annotations, inputs.previews))

    def stream(
        self,
        photos: Photos,
        k: int = 5,
        *,
        given: Words | None = None,
        exclude: Collection[str] = (),
        limit: int | None = None,
        complete: bool = False,
        answers: AnswerRows | None = None,
    ) -> Iterator[Annotation]:
        """The results of `annotate` as they come, for the first `limit` photos or for all.

        A generator of images is drawn as the work goes on, and no image is kept. Only `answers` make it run to its end
        first, since they are matched against all the photos' names.
        """
        inputs = Inputs(find_inputs(photos, exclude), self.encoder, self.progress, limit=limit)
        yield from self._annotations(inputs, k, given, complete, answers)

    def search(
        self,
        photos: Photos,
        k: int = 20,
        *,
        text: Phrases = None,
        like: "Photos | None" = None,
        without: Phrases = None,
        where: Words | None = None,
        exclude: Collection[str] = (),
        answers: AnswerRows | None = None,
        **roles: str | Collection[str],
    ) -> Results[Match]:
        """The k photos likeliest to show all that is asked, as in `search(photos, actor="dog", locative="beach")`.

        photos, exclude, answers: as in `annotate`.
        text: a sentence, or a word to find in any field.
        like: a photo that they should resemble, as a file or an image in memory.
        without: a word that rules photos out.
        where, roles: a word for each field, as a dict or as keyword arguments.

        Wherever one word, sentence or photo goes, a list may go too. A word need not be a label, and it also finds
        its synonyms and its kinds: "person" finds men, women and children.
        """
        if k < 1:
            raise InputError(f"k is {k}, and must be 1 or more.")
        inputs = Inputs(find_inputs(photos, exclude), self.encoder, self.progress, with_previews=True)
        answered = self._read_answers(answers, inputs)
        in_fields = by_field({**(where or {}), **roles}, self.model.fields)
        like_names, like_vectors = example_vectors(like, self.encoder)
        model, query = self.query(in_fields, text, like_vectors, without)

        vectors = self._run(pipeline.Encode(self.encoder), inputs)
        matches = answered_matches(model, query, pipeline.in_batches(vectors, _SEARCHED_AT_ONCE), k, answered)
        for match in matches:
            if match["image"] in inputs.keys:
                match["key"] = inputs.keys[match["image"]]
        layout = layouts.matches(layouts.question(in_fields, phrases(text), like_names, phrases(without)))
        return Results(matches, layouts.with_previews(layout, matches, inputs.previews))

    def query(self, where: Words, text: Phrases, likes: Sequence[Floats], without: Phrases) -> tuple[PhotoModel, Query]:
        """A search for a caller that holds the photos' vectors: a model that knows its words, and the query itself.

        The arguments are those of `search`, but `likes` are vectors. `best_matches` takes the two results.
        """
        in_fields = by_field(where, self.model.fields)
        return build_query(self.model, in_fields, phrases(text), likes, phrases(without), self.encoder, self.progress)

    def add(self, labels: Words) -> Self:
        """Add labels by name, as in {"actor": ["alpaca", "llama"]}, with no retraining. A rare one gains weight."""
        words = by_field(labels, self.model.fields)
        if words:
            favoured = wording.favouring(self.model, words)
            self._model = wording.adding(favoured, words, self._embed)
        return self

    def drop(self, labels: Words) -> Self:
        """Never give these labels, as in {"actor": "guy"}. The others' probabilities stay as they were."""
        words = by_field(labels, self.model.fields)
        if words:
            self._model = wording.dropping(self.model, words)
        return self

    def use_vocabulary(self, path: str | os.PathLike[str], encoding: str = "utf-8-sig") -> Self:
        """Allow and merge labels as a table of field, word and label says, with no retraining."""
        vocabulary = wording.read_vocabulary(path, self.model.fields, encoding)
        self._model = wording.reworded(self.model, vocabulary, self._embed)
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
        start: "Start | Annotator" = "auto",
        encoder: str | os.PathLike[str] | None = None,
        label_vectors: "Kind | Mapping[str, Kind] | None" = None,
        word_vectors: str | os.PathLike[str] | None = None,
        prior: bool = True,
        penalty: str | None = None,
        extractor: "Extractor | None" = None,
        image_column: str | None = None,
        caption_column: str | None = None,
        encoding: str = "utf-8-sig",
        random_state: int = 0,
    ) -> Self:
        """Learn from photos' captions or tuples. The result takes the place of the present model.

        photos, exclude: the files and folders to learn from, and patterns for those to pass over.
        captions: a caption file; a pandas, Polars or Arrow frame with the same columns; a mapping from photo name to
            its caption or captions; or (name, caption) pairs. By default, those in and beside the photos.
        tuples: files or such frames, with a column of photo names and one for each field; a mapping from photo name
            to its tuple or tuples; or dicts with "image" and the fields.
            A row's "not", as in {"actor": "dog"}, says what its photo is not.
        fields: which to learn, of predicate, actor, patient, locative and the columns of `tuples`.
        vocabulary, drop, max_labels: a table that allows and merges words; by field, words that must not be labels;
            and how many of the captions' words a field adds.
        start: the model to learn a correction to, as a path or an Annotator, or "none" (or None) to start afresh.
            "auto" is the built-in one, unless the fields or the encoder are others, the vocabulary closes a field,
            or `label_vectors`, `penalty` or `prior` is chosen.
        encoder: a CLIP-family model, by hub name or folder. By default, that of `start`, or SigLIP 2.
        label_vectors: a kind such as "ind" or "text", several joined by "+", or "combo" for each field's
            best on held-out photos. In a dict by field, where "" stands for all others, a value may also be a dict
            from label to vector, or a list of kinds and such dicts.
        word_vectors: the word2vec file for "scwr".
        prior: whether a new model starts from the encoder's zero-shot scores.
        penalty: a new model's, "ridge" (by default) or "nuclear".
        image_column, caption_column, encoding: how to read the tables.
        random_state: the seed. The same one gives the same model.

        Afterwards `held_out` pairs answers for photos that a trial model never saw with their own tuples.
        """
        require_extra("photos")
        # Annotating needs none of these, and scikit-learn takes a second to import.
        from tuplet.captions.extractor import TupleExtractor
        from tuplet.photos.training.sources import gather
        from tuplet.photos.training.starting_model import AUTO, named_start
        from tuplet.photos.training.trainer import Settings, Trainer

        # Read and check all the inputs, so that whatever can be refused is refused before the long encoding.
        settings = Settings(max_labels, label_vectors, word_vectors, prior, penalty, random_state)
        start_model = start.model if isinstance(start, Annotator) else named_start(start)
        paths = only_paths(photos)
        files = find_photos(paths, exclude)
        folders = list(filter(os.path.isdir, paths))
        reading = {"image_column": image_column, "caption_column": caption_column, "encoding": encoding}
        start_fields = list(start_model.fields) if start_model else []
        sources = gather(files, folders, captions, tuples, fields, reading, self.progress, start_fields)
        wordings = wording.read_vocabulary(vocabulary, sources.fields, encoding) if vocabulary else {}

        # Decide what to learn, and turn the captions into tuples.
        is_automatic = isinstance(start, str) and start == AUTO
        photo_encoder = self._training_encoder(encoder, start_model)
        trainer = Trainer(
            start_model, is_automatic, sources.fields, wordings, drop, settings, photo_encoder, self.progress
        )
        extractor = extractor or TupleExtractor(cluster=self.cluster, progress=self.progress)
        archive = trainer.read(files, sources, extractor)

        # Encode the photos that have something to teach, and fit.
        inputs = Inputs(archive.photos, trainer.encoder, self.progress)
        vectors = dict(self._run(pipeline.Encode(trainer.encoder), inputs))
        trainer.encoder.release()
        if not vectors:
            raise InputError("None of the photos that have a caption or a tuple could be read.")
        readable = archive.of_rows([row for row, photo in enumerate(archive.photos) if photo in vectors])
        model, self.held_out = trainer.fit(pipeline.stacked(vectors.values()), readable)
        self._model = from_file(to_file(model))  # rounded as it will be saved
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file. It holds labels and weights, and no photo, caption or file name."""
        write_model(path, to_file(self.model))

    def __repr__(self) -> str:
        origin = "built-in model" if self._model is None else "custom model"
        return f"<Annotator: {origin}, {self.model.summary()}>"

    def __getstate__(self) -> dict[str, object]:
        """A pickle leaves out what belongs to this process."""
        return vars(self) | {"_encoder": None, "cluster": None, "progress": SILENT}

    def _annotations(
        self, inputs: Inputs, k: int, given: Words | None, complete: bool, answers: AnswerRows | None
    ) -> Iterator[Annotation]:
        if not 1 <= k <= MAX_K:
            raise InputError(f"k is {k}, and must be from 1 to {MAX_K:,}.")
        fixed = by_field(given, self.model.fields)
        answered = self._read_answers(answers, inputs)
        model, masks = given_masks(self.model, fixed, self.encoder, self.progress)
        task = pipeline.Label(self.encoder, model, k, masks, complete)
        for name, labelling in self._run(task, inputs):
            if name in answered:
                labelling = answered[name].applied_to(labelling)
            if name in inputs.keys:
                yield {"image": name, "key": inputs.keys.pop(name), **labelling}
            else:
                yield {"image": name, **labelling}

    def _run(self, task: pipeline.Task[pipeline.Value], inputs: Inputs) -> Iterator[tuple[str, pipeline.Value]]:
        return pipeline.run(task, inputs, self.cluster, _PHOTOS_PER_TASK, self.progress)

    def _read_answers(self, answers: AnswerRows | None, inputs: Inputs) -> dict[str, Answer]:
        if answers is None:
            return {}
        return read_answers(answers, inputs.names(), self.model.fields, self.progress)

    def _embed(self, labels: Mapping[str, Sequence[str]]) -> dict[str, Floats]:
        return text_vectors(self.encoder, labels)

    def _training_encoder(self, name: str | os.PathLike[str] | None, start: PhotoModel | None) -> PhotoEncoder:
        """The encoder that the user named, or else that of the model to start from, or else the default."""
        exact = start is not None and start.exact
        if start is not None and not name:
            return self._encoder_for(start.encoder, exact)
        return self._encoder_for(Pretrained.find(name or DEFAULT_ENCODER, self.progress), exact)

    def _encoder_for(self, pretrained: Pretrained, exact: bool) -> PhotoEncoder:
        """The last encoder is kept, with its networks loaded, for as long as it is the one that is wanted."""
        exact = exact or self.exact
        if self._encoder is None or (self._encoder.model, self._encoder.exact) != (pretrained, exact):
            self._encoder = PhotoEncoder(pretrained, self.device, self.progress, exact)
        return self._encoder
