"""The steps of `Annotator.fit` on either side of the encoding: read the archive, then fit to it."""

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
from tuplet.photos.training.archive import Archive, Extractor, read_archive
from tuplet.photos.training.continuing import continue_model
from tuplet.photos.training.label_vectors import Kind, LabelVectors, parse_kinds
from tuplet.photos.training.own_words import with_own_words
from tuplet.photos.training.sources import Sources
from tuplet.photos.training.start import obstacle
from tuplet.photos.training.trained import Trained
from tuplet.photos.training.vocabulary import Choices
from tuplet.photos.wording import Wording, Words
from tuplet.progress import Progress


@dataclass(frozen=True)
class Settings:
    """As `Annotator.fit` takes them."""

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


class Plan:
    """Continues from `named`, or if `automatic` from the built-in model where that fits. Otherwise starts afresh."""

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
        self.encoder, self._settings, self._progress = encoder, settings, progress
        self._embed = partial(text_vectors, encoder)
        self._kinds = parse_kinds(settings.label_vectors, fields, settings.word_vectors is not None)
        self._choices = Choices(fields, settings.max_labels, wording.by_field(drop, fields), wishes)
        self._start = named or (built_in_model() if automatic else None)
        self._origin = "another model" if named else "the built-in model"
        if self._start and (reason := obstacle(self._start, fields, encoder.model, self._needs_of_a_new_model())):
            if named:
                raise InputError(f"Training cannot continue from that model: {reason}.\nStart afresh with --from none.")
            progress.note(f"Starting afresh, and not from the built-in model: {reason}.")
            self._start = None
        if self._start:
            progress.note(f"Learning a correction to {'that model' if named else self._origin}.")
            known = {name: field.numbers for name, field in self._start.fields.items()}
            self._choices = replace(self._choices, known=known)

    def _needs_of_a_new_model(self) -> dict[str, bool]:
        settings = self._settings
        return {
            "a closed vocabulary": any(closed for _, closed in self._choices.wording.values()),
            "a choice of label vectors": bool(settings.label_vectors or settings.word_vectors),
            "a choice of penalty": settings.penalty is not None,
            "doing without the prior": not settings.prior,
        }

    def read(self, photos: list[str], sources: Sources, extractor: Extractor) -> Archive:
        """Report on the archive, and refuse now what would fail later."""
        archive = read_archive(photos, sources, extractor, self._choices)
        self._progress.note(archive.report)
        labels = archive.vocabulary.labels
        check_label_counts([len(labels[name]) for name in chain_order(list(labels))])
        if self._start is None:
            if not any(archive.vocabulary.examples):
                raise InputError('A new model needs captions or tuples, and these rows only say "not".')
            self._source = LabelVectors(archive.vocabulary, self.encoder, self._settings.word_vectors)
            self._source.check(self._kinds)
        return archive

    def fit(self, vectors: Floats, archive: Archive) -> Trained:
        """`archive` is that of `read`, or some of its rows, and `vectors` are its photos'."""
        if self._start is None:
            model, held_out = self._afresh(vectors, archive)
        else:
            model, held_out = self._continued(self._start, vectors, archive)
        data = [self._origin] if self._start else []
        data.append(f"{len(vectors):,} of your own photos" if len(vectors) > 1 else "one of your own photos")
        own_labels = {name: list(labels) for name, labels in archive.vocabulary.labels.items() if self._start}
        record = {"photos": len(vectors), **archive.counts, "data": data, "own_labels": own_labels}
        return Trained(replace(model, training=model.training | record, exact=not self.encoder.int8), held_out)

    def _afresh(self, vectors: Floats, archive: Archive) -> Trained:
        rows = [row for row, example in enumerate(archive.vocabulary.examples) if example]
        taught, settings = archive.of_rows(rows), self._settings
        model, held_out = train_model(
            vectors if len(rows) == len(vectors) else vectors[rows],
            taught.vocabulary.examples,
            taught.groups,
            self._source,
            self._kinds,
            coverage=taught.coverage,
            prior=settings.prior,
            penalty=settings.penalty or "ridge",
            seed=settings.seed,
            progress=self._progress,
        )
        model = wording.trained_with(model, self._choices.wording, self._embed)
        if denying := [row for row, denial in enumerate(archive.denials) if denial]:
            corrected = continue_model(model, vectors[denying], archive.of_rows(denying), settings.seed).model
            model = replace(model, potentials=corrected.potentials)
        return Trained(model, held_out)

    def _continued(self, start: PhotoModel, vectors: Floats, archive: Archive) -> Trained:
        model = wording.reworded(start, self._choices.wording, self._embed)
        model = with_own_words(model, archive.vocabulary, self._embed)
        model, held_out = continue_model(model, vectors, archive, self._settings.seed, self._progress)
        for name, words in self._choices.drop.items():
            model = wording.dropping(model, {name: [word for word in words if model.fields[name].find(word)]})
        return Trained(model, held_out)
