"""The steps of `Annotator.fit` on either side of the encoding: read the archive, then fit a model to it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from tuplet.core.arrays import Floats
from tuplet.errors import InputError
from tuplet.estimators.chain_crf import ChainCRF, check_label_counts
from tuplet.photos import wording
from tuplet.photos.encoder import PhotoEncoder
from tuplet.photos.fields import chain_order
from tuplet.photos.model import PhotoModel
from tuplet.photos.prompts import text_vectors
from tuplet.photos.storage import built_in_model
from tuplet.photos.training.afresh import train_model
from tuplet.photos.training.continuing import continue_model
from tuplet.photos.training.examples import Archive, Extractor, read_archive
from tuplet.photos.training.held_out import Trained
from tuplet.photos.training.label_vectors import Kind, LabelVectors, parse_kinds
from tuplet.photos.training.own_words import with_own_words
from tuplet.photos.training.sources import Sources
from tuplet.photos.training.starting_model import why_not_continue
from tuplet.photos.training.vocabulary import Choices
from tuplet.photos.wording import Wording, Words
from tuplet.progress import Progress


@dataclass(frozen=True)
class Settings:
    """The arguments of `Annotator.fit` that shape the model."""

    max_labels: int = 400
    label_vectors: Kind | Mapping[str, Kind] | None = None
    word_vectors: str | os.PathLike[str] | None = None
    prior: bool = True
    penalty: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        ChainCRF(self.penalty or "ridge").check_settings()
        if self.max_labels < 1:
            raise InputError(f"max_labels is {self.max_labels}, and must be 1 or more.")


class Trainer:
    """One run of training: call `read`, encode the archive's photos, and call `fit`.

    named: the model that the user asked to continue from, if any.
    automatic: whether to continue from the built-in model otherwise, if it suits the fields and the settings.
    wishes: by field, what the vocabulary file says.
    drop: by field, the words that must not be labels.
    """

    def __init__(
        self,
        named: PhotoModel | None,
        automatic: bool,
        fields: Sequence[str],
        wishes: Mapping[str, Wording],
        drop: Words | None,
        settings: Settings,
        encoder: PhotoEncoder,
        progress: Progress,
    ) -> None:
        self.encoder = encoder
        self._progress = progress
        self._kinds = parse_kinds(settings.label_vectors, fields, settings.word_vectors is not None)
        self._choices = Choices(fields, settings.max_labels, wording.by_field(drop, fields), wishes)
        self._settings = settings
        self._embed = partial(text_vectors, encoder)

        self._start: PhotoModel | None = None
        self._data: list[str] = []  # what the model has learnt from besides these photos, for its record
        if named:
            self._continue_from_named(named)
        elif automatic:
            self._continue_from_built_in()

    def read(self, photos: list[str], sources: Sources, extractor: Extractor) -> Archive:
        """Make the examples, report on them, and refuse now what would fail after the photos are encoded."""
        archive = read_archive(photos, sources, extractor, self._choices)
        self._progress.note(archive.report)
        labels = archive.vocabulary.labels
        check_label_counts([len(labels[name]) for name in chain_order(list(labels))])
        if self._start is None:
            if not any(archive.vocabulary.examples):
                raise InputError('A new model needs captions or tuples, and these rows only say "not".')
            self._label_vectors = LabelVectors(archive.vocabulary, self.encoder, self._settings.word_vectors)
            self._label_vectors.check(self._kinds)
        return archive

    def fit(self, vectors: Floats, archive: Archive) -> Trained:
        """Fit to the archive that `read` gave, or to some of its rows. `vectors` has a row for each photo."""
        if self._start is None:
            model, held_out = self._fit_afresh(vectors, archive)
            own_labels = {}
        else:
            model, held_out = self._fit_correction(self._start, vectors, archive)
            own_labels = {name: list(labels) for name, labels in archive.vocabulary.labels.items()}
        count = f"{len(vectors):,}" if len(vectors) > 1 else "one"
        data = [*self._data, f"{count} of your own photos"]
        record = {"photos": len(vectors), **archive.counts, "data": data, "own_labels": own_labels}
        return Trained(replace(model, training=model.training | record, exact=not self.encoder.int8), held_out)

    def _continue_from_named(self, model: PhotoModel) -> None:
        if reason := self._why_not_continue(model):
            raise InputError(f"Training cannot continue from that model: {reason}.\nStart afresh with --from none.")
        self._progress.note("Learning a correction to that model.")
        self._set_start(model, "another model")

    def _continue_from_built_in(self) -> None:
        model = built_in_model()
        if reason := self._why_not_continue(model):
            self._progress.note(f"Starting afresh, and not from the built-in model: {reason}.")
        else:
            self._progress.note("Learning a correction to the built-in model.")
            self._set_start(model, "the built-in model")

    def _set_start(self, model: PhotoModel, description: str) -> None:
        self._start = model
        self._data = [description]
        self._choices = replace(self._choices, known={name: field.numbers for name, field in model.fields.items()})

    def _why_not_continue(self, model: PhotoModel) -> str | None:
        settings, choices = self._settings, self._choices
        is_chosen = {
            "a closed vocabulary": any(map(choices.is_closed, choices.fields)),
            "a choice of label vectors": bool(settings.label_vectors or settings.word_vectors),
            "a choice of penalty": settings.penalty is not None,
            "doing without the prior": not settings.prior,
        }
        chosen = [choice for choice in is_chosen if is_chosen[choice]]
        return why_not_continue(model, choices.fields, self.encoder.model, chosen)

    def _fit_afresh(self, vectors: Floats, archive: Archive) -> Trained:
        settings = self._settings
        rows = [row for row, example in enumerate(archive.vocabulary.examples) if example]
        with_tuples = archive.of_rows(rows)
        model, held_out = train_model(
            vectors if len(rows) == len(vectors) else vectors[rows],  # spares a copy
            with_tuples.vocabulary.examples,
            with_tuples.groups,
            self._label_vectors,
            self._kinds,
            coverage=with_tuples.coverage,
            prior=settings.prior,
            penalty=settings.penalty or "ridge",
            seed=settings.seed,
            progress=self._progress,
        )
        model = wording.trained_with(model, self._choices.wording, self._embed)

        # A chain CRF learns only from tuples, so denials come afterwards, as a correction.
        denial_rows = [row for row, denial in enumerate(archive.denials) if denial]
        if denial_rows:
            corrected, _ = continue_model(model, vectors[denial_rows], archive.of_rows(denial_rows), settings.seed)
            model = replace(model, potentials=corrected.potentials)
        return Trained(model, held_out)

    def _fit_correction(self, start: PhotoModel, vectors: Floats, archive: Archive) -> Trained:
        model = wording.reworded(start, self._choices.wording, self._embed)
        model = with_own_words(model, archive.vocabulary, self._embed)
        model, held_out = continue_model(model, vectors, archive, self._settings.seed, self._progress)
        for name, words in self._choices.drop.items():
            labels = [word for word in words if model.fields[name].find(word)]
            model = wording.dropping(model, {name: labels})
        return Trained(model, held_out)
