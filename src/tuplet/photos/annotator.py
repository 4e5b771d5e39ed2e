"""Annotator: learns tuples from captioned photos, gives them to any photo, and searches by them."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from tuplet.core.arrays import Floats, Mask
from tuplet.encoders.pretrained import Pretrained
from tuplet.errors import InputError, require_extra
from tuplet.io.model_file import write_model
from tuplet.io.paths import Paths, absolute, as_list
from tuplet.parallel.cluster import Cluster
from tuplet.parallel.maps import batched, distribute
from tuplet.photos import layouts, wording
from tuplet.photos.answered_search import answered_matches
from tuplet.photos.answers import AnswerRows, read_answers
from tuplet.photos.encoder import DEFAULT_ENCODER, PhotoEncoder
from tuplet.photos.fields import label_text
from tuplet.photos.files.finding import find_photos
from tuplet.photos.labelling import Labelling
from tuplet.photos.model import PhotoModel
from tuplet.photos.prompts import text_vectors
from tuplet.photos.search import Match, Query, in_any_role, in_roles, is_tacit, labels_in
from tuplet.photos.storage import built_in_model, from_file, open_model, to_file
from tuplet.photos.wording import Words, by_field
from tuplet.progress import SILENT, Progress
from tuplet.results.collection import Results

if TYPE_CHECKING:
    from tuplet.photos.training.archive import Extractor
    from tuplet.photos.training.label_vectors import Kind
    from tuplet.photos.training.sources import Captions, TupleTables
    from tuplet.photos.training.start import Start
    from tuplet.photos.training.trained import HeldOut

Phrases: TypeAlias = str | Sequence[str] | None

MAX_K = 1000
_CHUNK = 128  # photos labelled at a time, at k = 5, and sent to a worker at a time
_SEARCHED = 4096  # photos at a time


class Annotation(Labelling):
    image: str


class Annotator:
    """Labels photos. A new one has the built-in model; `model` is the path of a saved one.

    `device` is "auto", "cpu", "cuda" or "mps". `cluster` is a `dask.distributed.Client`, or its scheduler's
    address. A photo that cannot be read goes to `progress.skip`, which warns by default, and the rest finish.
    Wherever photos are given as files and folders, `exclude` takes patterns such as "*.png" or "2019/private".
    With `exact`, the encoder never takes its fast path, in int8.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        device: str = "auto",
        cluster: Cluster = None,
        progress: Progress = SILENT,
        exact: bool = False,
    ) -> None:
        self.device, self.cluster, self.progress, self.exact = device, cluster, progress, exact
        self.held_out: HeldOut = []
        self._model = open_model(model) if model else None
        self._opened: PhotoEncoder | None = None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return cls(path)

    @property
    def model(self) -> PhotoModel:
        return self._model or built_in_model()

    def annotate(
        self,
        photos: Paths,
        k: int = 5,
        *,
        given: Words | None = None,
        exclude: Collection[str] = (),
        complete: bool = False,
        answers: AnswerRows | None = None,
    ) -> Results[Annotation]:
        """Up to k tuples for each photo in these files and folders, the best first.

        A tuple says only what is likely true, and has None in its other fields. With `complete`, they are the k most
        probable that have a label in every field. `given` fixes fields, as in {"locative": "beach"}, and
        probabilities are then conditional on it. `answers` is the file of `tuplet review`, or its rows, and is obeyed.
        """
        annotations = self.stream(photos, k, given=given, exclude=exclude, complete=complete, answers=answers)
        return Results(annotations, layouts.annotations(self.model.fields))

    def stream(
        self,
        photos: Paths,
        k: int = 5,
        *,
        given: Words | None = None,
        exclude: Collection[str] = (),
        limit: int | None = None,
        complete: bool = False,
        answers: AnswerRows | None = None,
    ) -> Iterator[Annotation]:
        """`annotate`, giving results as they come, for the first `limit` photos or for all."""
        if not 1 <= k <= MAX_K:
            raise InputError(f"k is {k}, and must be from 1 to {MAX_K:,}.")
        found, fixed = find_photos(photos, exclude)[:limit], by_field(given, self.model.fields)
        answered = read_answers(answers, found, self.model.fields, self.progress)
        model, masks = self._knowing(fixed), {}
        for name, words in fixed.items():
            field = model.fields[name]
            allowed = [number for word in words for number in field.group(wording.known(field, word))]
            masks[model.place(name)] = np.isin(np.arange(len(field.classes)), allowed)
        work = partial(_labellings, self.encoder, model, k, masks, complete)
        for name, labelling in self._run(work, found):
            obeyed: Labelling = answered[name].applied_to(labelling) if name in answered else labelling
            yield {"image": name, **obeyed}

    def search(
        self,
        photos: Paths,
        k: int = 20,
        *,
        text: Phrases = None,
        like: Paths | None = None,
        without: Phrases = None,
        where: Words | None = None,
        exclude: Collection[str] = (),
        answers: AnswerRows | None = None,
        **roles: str | Collection[str],
    ) -> Results[Match]:
        """The k photos likeliest to show all that is asked, as in `search(photos, actor="dog", locative="beach")`.

        `where` takes those fields as a dict. `text` is a sentence, or a word to find in any field. `like` is a photo.
        `without` is a word that rules photos out. Each may be a list, and a word need not be a label.
        A word also finds its synonyms and its kinds: "person" finds men, women and children.
        `answers` is the file of `tuplet review`, or its rows, and is obeyed.
        """
        if k < 1:
            raise InputError(f"k is {k}, and must be 1 or more.")
        found = find_photos(photos, exclude)
        answered = read_answers(answers, found, self.model.fields, self.progress)
        like, in_fields = as_list(like or ()), by_field({**(where or {}), **roles}, self.model.fields)
        model, query = self.query(in_fields, text, [_vector_of(self.encoder, path) for path in like], without)
        encoded = batched(self._run(partial(_vectors, self.encoder), found), _SEARCHED)
        batches = (([name for name, _ in batch], _stacked(vector for _, vector in batch)) for batch in encoded)
        asked = layouts.question(in_fields, _phrases(text), like, _phrases(without))
        matches = answered_matches(model, query, batches, k, answered)
        return Results(matches, layouts.MATCHES._replace(title=f"Search for {asked}"))

    def add(self, labels: Words) -> Self:
        """Add labels by name, as in {"actor": ["alpaca", "llama"]}, with no retraining. A rare one gains weight."""
        if words := by_field(labels, self.model.fields):
            self._model = wording.adding(wording.favouring(self.model, words), words, self._embed)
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

        captions: a caption file, a dict from photo name to its caption or captions, or (name, caption) pairs.
            By default, those in and beside the photos.
        tuples: tables with a column of photo names and one for each field, or dicts with "image" and the fields.
            A row's "not", as in {"actor": "dog"}, says what its photo is not.
        fields: which to learn, of predicate, actor, patient, locative and the columns of `tuples`.
        vocabulary, drop, max_labels: a table that allows and merges words; by field, words that must not be labels;
            and how many of the captions' words a field adds.
        start: the model to learn a correction to, as a path or an Annotator, or "none" (or None) to start afresh.
            "auto" is the built-in one, unless the fields or the encoder are others, the vocabulary closes a field,
            or `label_vectors`, `penalty` or `prior` is chosen.
        encoder: a CLIP-family model, by hub name or folder. By default, that of `start`, or SigLIP 2.
        label_vectors: "ind", "ser", "scwr", "text", several joined by "+", or "combo" for each field's
            best on held-out photos. In a dict by field, where "" stands for all others, a value may also be a dict
            from label to vector, or a list of kinds and such dicts.
        word_vectors: the word2vec file for "scwr".
        prior: whether a new model starts from the encoder's zero-shot scores.
        penalty: a new model's, "ridge" (by default) or "nuclear".
        image_column, caption_column, encoding: how to read the tables.

        Afterwards `held_out` pairs answers for photos that a trial model never saw with their own tuples.
        """
        require_extra("photos")
        # Annotating needs none of these, and scikit-learn takes a second to import.
        from tuplet.captions.extractor import TupleExtractor
        from tuplet.photos.training.plan import Plan, Settings
        from tuplet.photos.training.sources import gather
        from tuplet.photos.training.start import AUTO, named_start

        # Whatever can be refused is refused before the long encoding.
        settings = Settings(max_labels, label_vectors, word_vectors, prior, penalty, random_state)
        named = start.model if isinstance(start, Annotator) else named_start(start)
        found = find_photos(arguments := as_list(photos), exclude)
        roots = list(filter(os.path.isdir, arguments))
        reading = {"image_column": image_column, "caption_column": caption_column, "encoding": encoding}
        usual = list(named.fields) if named else []
        sources = gather(found, roots, captions, tuples, fields, reading, self.progress, usual)
        wishes = wording.read_vocabulary(vocabulary, sources.fields, encoding) if vocabulary else {}
        pretrained = (
            named.encoder if named and not encoder else Pretrained.find(encoder or DEFAULT_ENCODER, self.progress)
        )
        automatic = isinstance(start, str) and start == AUTO
        opened = self._encoder(pretrained, exact=named is not None and named.exact)
        plan = Plan(named, automatic, sources.fields, wishes, drop, settings, opened, self.progress)
        archive = plan.read(found, sources, extractor or TupleExtractor(cluster=self.cluster, progress=self.progress))

        encoded = dict(self._run(partial(_vectors, plan.encoder), archive.photos))
        plan.encoder.release()
        if not encoded:
            raise InputError("None of the photos that have a caption or a tuple could be read.")
        readable = archive.of_rows([row for row, photo in enumerate(archive.photos) if photo in encoded])
        model, self.held_out = plan.fit(_stacked(encoded.values()), readable)
        self._model = from_file(to_file(model))  # rounded as it will be saved
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file. It holds labels and weights, and no photo, caption or file name."""
        write_model(path, to_file(self.model))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_opened": None, "cluster": None, "progress": SILENT}

    @property
    def encoder(self) -> PhotoEncoder:
        """The model's, on the path that the model allows."""
        return self._encoder(self.model.encoder, self.model.exact)

    def _encoder(self, pretrained: Pretrained, exact: bool) -> PhotoEncoder:
        exact = exact or self.exact
        if self._opened is None or (self._opened.model, self._opened.exact) != (pretrained, exact):
            self._opened = PhotoEncoder(pretrained, self.device, self.progress, exact)
        return self._opened

    def query(self, where: Words, text: Phrases, likes: Sequence[Floats], without: Phrases) -> tuple[PhotoModel, Query]:
        """For `best_matches`: a model that knows the query's words, and the query. `likes` are photos' vectors."""
        in_fields, texts, unwanted = by_field(where, self.model.fields), _phrases(text), _phrases(without)
        if not (in_fields or texts or unwanted or len(likes)):
            fields = ", ".join(self.model.fields)
            raise InputError(f"Ask by a text, by a photo that they are like, or by one field or more of {fields}.")
        nouns = "actor" if "actor" in self.model.fields else next(iter(self.model.fields))
        unknown = [word for word in unwanted if not in_any_role(self.model, word)]
        labels = {name: [w for w in some if not is_tacit(self.model, name, w)] for name, some in in_fields.items()}
        model = self._knowing(labels | {nouns: [*labels.get(nouns, ()), *unknown]})
        words = {text: in_any_role(model, text) for text in texts}
        sentences = [text for text in texts if not words[text]]
        return model, Query(
            roles=in_roles(model, in_fields),
            words=list(filter(None, words.values())),
            without=[in_any_role(model, word) for word in unwanted],
            hints=[word for sentence in sentences for word in labels_in(model, sentence)],
            sentences=list(self.encoder.encode_text(sentences)) if sentences else [],
            texts=sentences,
            likes=likes,
        )

    def _knowing(self, words: Mapping[str, Sequence[str]]) -> PhotoModel:
        """The model with these labels, for one call. A new one may be a slip of the keys, so the user is told."""
        model = wording.adding(self.model, words, self._embed)
        for name, field in model.fields.items():
            for label in field.classes[len(self.model.fields[name].classes) :]:
                self.progress.note(f"The model never learnt the {name} {label!r}, so it goes by the word's meaning.")
        return model

    def _embed(self, labels: Mapping[str, Sequence[str]]) -> dict[str, Floats]:
        return text_vectors(self.encoder, labels)

    def _run(self, work: Any, photos: list[str]) -> Iterator[tuple[str, Any]]:
        """Each photo that `work` could read, with its result. It gives the reason, as text, for any other."""
        results = distribute(work, absolute(photos), self.cluster, _CHUNK)
        encoder = self._opened
        earlier = encoder.encoded if encoder else 0
        for done, (name, result) in enumerate(zip(photos, results, strict=True), start=1):
            all_cached = self.cluster is None and encoder is not None and encoder.encoded == earlier
            self.progress.update("Reading the cache" if all_cached else "Encoding photos", done, len(photos))
            if isinstance(result, str):
                self.progress.skip(name, result)
            else:
                yield name, result


def _phrases(given: Phrases) -> list[str]:
    phrases = [label_text(phrase) for phrase in ([given] if isinstance(given, str) else given or ())]
    if not all(phrases):
        raise InputError("A text or a word to search by cannot be blank.")
    return list(dict.fromkeys(phrases))


def _vector_of(encoder: PhotoEncoder, path: str | os.PathLike[str]) -> Floats:
    (photo,) = encoder.encode([path])
    if photo.vector is None:
        raise InputError(f"Cannot search for photos like {path}: {photo.error}")
    return photo.vector.astype(np.float32)


def _stacked(vectors: Iterable[Floats]) -> Floats:
    return np.array(list(vectors)).astype(np.float32)


def _vectors(encoder: PhotoEncoder, paths: Iterable[str]) -> Iterator[Any]:
    return (photo.error if photo.vector is None else photo.vector for photo in encoder.encode(paths))


def _labellings(
    encoder: PhotoEncoder, model: PhotoModel, k: int, masks: Mapping[int, Mask], complete: bool, paths: Iterable[str]
) -> Iterator[Labelling | str]:
    for chunk in batched(_vectors(encoder, paths), max(1, min(_CHUNK, 5 * _CHUNK // k))):
        vectors = [vector for vector in chunk if not isinstance(vector, str)]
        labellings = iter(model.label(_stacked(vectors), k, masks, complete) if vectors else ())
        yield from (vector if isinstance(vector, str) else next(labellings) for vector in chunk)
