"""TupleExtractor: from English captions to ⟨predicate, actor, patient, locative⟩."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self, TypeAlias

import numpy as np

from tuplet.captions.boilerplate import strip_boilerplate
from tuplet.captions.decoding import CaptionTuple, decode
from tuplet.captions.pieces import MAX_WORDS, NO_ANCHOR, Splitter, Tags, tag
from tuplet.captions.targets import WrittenTuple, targets
from tuplet.encoders.pretrained import Pretrained
from tuplet.encoders.privacy import opt_out
from tuplet.encoders.runtime import OpenVinoRunner
from tuplet.errors import InputError, require_extra
from tuplet.io.cells import cell_text
from tuplet.io.frames import is_column, plain
from tuplet.io.model_file import BUILT_IN, ModelFile, checksum, read_model, write_model
from tuplet.parallel.cluster import Cluster
from tuplet.parallel.maps import batched, distribute
from tuplet.progress import SILENT, Progress, as_progress
from tuplet.text.counting import counted
from tuplet.text.language import foreign_language
from tuplet.text.tokens import sentences

if TYPE_CHECKING:
    from tuplet.captions.network import Tagger

MAX_CAPTION = 10_000  # characters. IPTC's own limit for a caption is 2,000.
_GRAPH_VERSION = 2  # raise it when `graph` changes, so that no cached graph is used
_CHUNK = 4096  # captions at a time
_SAMPLED = 100  # captions whose language is checked before any is read
_LEARNING_RATE = 5e-4

Sentences: TypeAlias = list[list[str]]  # the words of each


class _NotEnglish(NamedTuple):
    caption: str
    language: str

    def __str__(self) -> str:
        return f"{self.caption[:60]!r} (language code {self.language})"


class TupleExtractor:
    """Reads tuples from English captions.

    model: the path of a saved extractor. By default, the built-in one.
    cluster: a `dask.distributed.Client`, or its scheduler's address, whose workers share the captions.
    progress: True for progress bars, or a `Progress` callback.

    >>> TupleExtractor().predict(["A dog holds a ball in the park."])  # doctest: +SKIP
    [[{'predicate': 'hold', 'actor': ['dog'], 'patient': ['ball'], 'locative': ['park'], 'probability': 1.0}]]
    """

    KIND = "extractor"

    def __init__(
        self, model: str | os.PathLike[str] | None = None, *, cluster: Cluster = None, progress: Progress | bool = False
    ) -> None:
        require_extra("photos")
        self.cluster = cluster
        self.progress = as_progress(progress)
        self._model = read_model(model or BUILT_IN / "extractor.safetensors", self.KIND)
        self._origin = repr(os.fspath(model)) if model else "built-in"  # of the weights, for `repr`
        self._network: tuple[OpenVinoRunner, Splitter] | None = None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The extractor that `save` wrote to `path`."""
        return cls(path)

    def predict(self, captions: Iterable[str]) -> list[list[CaptionTuple]]:
        """A list of tuples for each caption.

        `captions` is any iterable of strings, or a pandas, Polars or Arrow column, whose blanks give no tuples.
        A caption that is not English gives none either, and goes to `progress.skip`. If most are not, all are refused.
        """
        return list(self.stream(captions))

    def stream(self, captions: Iterable[str]) -> Iterator[list[CaptionTuple]]:
        """`predict`, in constant memory: each caption's tuples as they come."""
        captions = _as_captions(captions)
        total = None
        if isinstance(captions, Sequence):
            total = len(captions)
            _refuse_if_mostly_foreign(captions[:: 1 + total // _SAMPLED])

        done = n_foreign = 0
        first_foreign = None
        for done, result in enumerate(distribute(self._extract, captions, self.cluster, _CHUNK), start=1):
            self.progress.update("Reading captions", done, total)
            if isinstance(result, _NotEnglish):
                n_foreign += 1
                first_foreign = first_foreign or result
                yield []
            else:
                yield result
        if total is None:
            self.progress.update("Reading captions", done, done)
        if n_foreign:
            skipped = counted(n_foreign, "caption")
            self.progress.skip(skipped, f"not in English, such as {first_foreign}")

    def fit(
        self,
        captions: Iterable[str],
        tuples: Iterable[Sequence[WrittenTuple]],
        *,
        epochs: int = 10,
        random_state: int = 0,
    ) -> Self:
        """Learn from the caller's own tuples, starting from the present weights. It needs the torch extra.

        captions: as for `predict`.
        tuples: a list or a column, with a list of tuples for each caption. A tuple has the keys of `predict`'s, and
            its values may be lemmas or words as written.
        epochs: the number of passes over the captions.
        random_state: the seed of the batches' order and of dropout.
        """
        captions = list(_as_captions(captions))
        all_sentences, tags = _training_set(captions, tuples)
        require_extra("torch")
        opt_out()
        from tuplet.captions.network import load_tagger
        from tuplet.captions.training import train

        encoder = Pretrained(**self._model.metadata["encoder"])
        folder = encoder.folder(self.progress)
        tagger = load_tagger(folder, self._model.metadata["layers"], self._model.arrays)
        split = Splitter((folder / "tokenizer.json").read_text(encoding="utf-8"))
        pieces = split(all_sentences)
        train(tagger, pieces, tags, epochs=epochs, rate=_LEARNING_RATE, seed=random_state, progress=self.progress)
        self._model = extractor_file(tagger, encoder)
        self._origin += f", fitted to {len(captions):,} captions"
        self._network = None
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the weights to one safetensors file."""
        write_model(path, self._model)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._origin}>"

    def __getstate__(self) -> dict[str, object]:
        """A cluster's worker gets the weights, and compiles the network for itself."""
        return vars(self) | {"_network": None, "cluster": None, "progress": SILENT}

    def _extract(self, captions: Iterable[str]) -> Iterator[list[CaptionTuple] | _NotEnglish]:
        """The work of one process: each caption's tuples, unless it is in another language."""
        for chunk in batched(captions, _CHUNK):
            english, foreign = _by_language(chunk)
            tags = self._tag(english)
            for caption in chunk:
                if caption in foreign:
                    yield foreign[caption]
                else:
                    yield decode(english[caption], tags[caption])

    def _tag(self, captions: dict[str, Sentences]) -> dict[str, list[Tags]]:
        """The tags of each caption's sentences, which go through the network together."""
        runner, split = self._compiled()
        pieces = split(list(chain.from_iterable(captions.values())))
        tags = iter(tag(pieces, runner, runner.streams))
        return {caption: list(islice(tags, len(own))) for caption, own in captions.items()}

    def _compiled(self) -> tuple[OpenVinoRunner, Splitter]:
        if self._network is None:
            key = f"extractor {_GRAPH_VERSION} {checksum(self._model.arrays, self._model.metadata)}"
            runner = OpenVinoRunner(key, self._write_graph)
            self._network = runner, Splitter(runner.file("tokenizer.json"))
        return self._network

    def _write_graph(self, folder: Path) -> None:
        from tuplet.captions.graph import tagger_graph

        tagger_graph(self._model.arrays, self._model.metadata["layers"], self.progress).save(folder)


def caption_sentences(caption: str) -> Sentences:
    """What the network reads of a caption: its sentences without boilerplate, with any very long one in parts."""
    if not isinstance(caption, str):
        raise InputError(f"A caption must be text, not {caption!r}.")
    if len(caption) > MAX_CAPTION:
        raise InputError(
            f"A caption has {len(caption):,} characters, and the limit is {MAX_CAPTION:,}: {caption[:40]}…"
        )
    parts: Sentences = []
    for words in sentences(strip_boilerplate(caption)):
        parts += batched(words, MAX_WORDS)
    return parts


def extractor_file(tagger: "Tagger", encoder: Pretrained) -> ModelFile:
    """A trained tagger as a model file. Only the head is stored, since the encoder stays frozen."""
    arrays = {name: weights.numpy().astype(np.float16) for name, weights in tagger.head.state_dict().items()}
    return ModelFile(TupleExtractor.KIND, {"encoder": asdict(encoder), "layers": tagger.layers}, arrays)


def _as_captions(captions: Iterable[str]) -> Iterable[str]:
    """A column as a list, in which a blank is an empty caption. Any other iterable stays as it is."""
    if isinstance(captions, str):
        raise InputError("Pass a list of captions, not one string.")
    if hasattr(captions, "columns"):
        raise InputError('Pass one column of captions, as in frame["caption"], not the whole frame.')
    if is_column(captions):
        return [cell_text(cell) if isinstance(cell, int | float | None) else cell for cell in plain(captions)]
    return captions


def _by_language(captions: Iterable[str]) -> tuple[dict[str, Sentences], dict[str, _NotEnglish]]:
    """The sentences of each distinct English caption, and the language of each other one."""
    english, foreign = {}, {}
    parsed = {caption: caption_sentences(caption) for caption in captions}
    for caption, own in parsed.items():
        if language := foreign_language(list(chain.from_iterable(own))):
            foreign[caption] = _NotEnglish(caption, language)
        else:
            english[caption] = own
    return english, foreign


def _refuse_if_mostly_foreign(sample: Sequence[str]) -> None:
    english, foreign = _by_language(sample)
    n_foreign = sum(caption in foreign for caption in sample)
    n_english = sum(bool(english.get(caption)) for caption in sample)  # one with no words is in no language
    if n_foreign > n_english:
        example = next(iter(foreign.values()))
        raise InputError(
            f"The captions are not in English, such as {example}, and the extractor reads only that.\n"
            "Translate them, or give labels in any language with train --tuples."
        )


def _training_set(captions: Sequence[str], tuples: Iterable[Sequence[WrittenTuple]]) -> tuple[Sentences, list[Tags]]:
    """All the captions' sentences, and the tags that each is to get."""
    by_caption = plain(tuples if is_column(tuples) else list(tuples))
    if len(captions) != len(by_caption):
        raise InputError(f"There are {len(captions)} captions and {len(by_caption)} lists of tuples.")
    all_sentences, tags = [], []
    for caption, written in zip(captions, by_caption, strict=True):
        own = caption_sentences(caption)
        all_sentences += own
        tags += targets(own, written or [])
    if all(sentence.anchors[:, NO_ANCHOR].all() for sentence in tags):
        raise InputError("No tuple's predicate or actor is a word of its caption, so there is nothing to learn.")
    return all_sentences, tags
