"""TupleExtractor: from English captions to ⟨predicate, actor, patient, locative⟩."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import islice, starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tuplet.captions.boilerplate import strip_boilerplate
from tuplet.captions.decoding import CaptionTuple, decode
from tuplet.captions.pieces import MAX_WORDS, Splitter, tag
from tuplet.captions.targets import targets
from tuplet.encoders.pretrained import Pretrained
from tuplet.encoders.privacy import opt_out
from tuplet.encoders.runtime import OpenVinoRunner
from tuplet.errors import InputError, require_extra
from tuplet.io.model_file import BUILT_IN, ModelFile, checksum, read_model, write_model
from tuplet.parallel.cluster import Cluster
from tuplet.parallel.maps import batched, distribute
from tuplet.progress import SILENT, Progress
from tuplet.text.language import foreign_language
from tuplet.text.tokens import sentences

if TYPE_CHECKING:
    from tuplet.captions.network import Tagger

MAX_CAPTION = 10_000  # characters. IPTC's own limit for a caption is 2,000.
_VERSION = 2  # of the graph
_CHUNK = 4096  # captions
_SAMPLED = 100  # captions whose language is checked before any is read


def caption_sentences(caption: str) -> list[list[str]]:
    """What the network reads of a caption."""
    if not isinstance(caption, str):
        raise InputError(f"A caption must be text, not {caption!r}.")
    if len(caption) > MAX_CAPTION:
        raise InputError(
            f"A caption has {len(caption):,} characters, and the limit is {MAX_CAPTION:,}: {caption[:40]}…"
        )
    found = sentences(strip_boilerplate(caption))
    return [words[start : start + MAX_WORDS] for words in found for start in range(0, len(words), MAX_WORDS)]


def _foreign(caption: str, found: list[list[str]]) -> str | None:
    language = foreign_language([word for words in found for word in words])
    return language and f"{caption[:60]!r} (language code {language})"


def _refuse_if_foreign(sample: Sequence[str]) -> None:
    parsed = [(caption, found) for caption in sample if (found := caption_sentences(caption))]
    if 2 * len(foreign := list(filter(None, starmap(_foreign, parsed)))) > len(parsed):
        raise InputError(
            f"The captions are not in English, such as {foreign[0]}, and the extractor reads only that.\n"
            "Translate them, or give labels in any language with train --tuples."
        )


class TupleExtractor:
    """Reads tuples from captions. A new one has the built-in weights; `model` is the path of a saved one.

    `cluster` is a `dask.distributed.Client`, or its scheduler's address. Captions that are not English give no tuples
    and go to `progress.skip`. A list in which most are not is refused.

    >>> TupleExtractor().predict(["A dog holds a ball in the park."])  # doctest: +SKIP
    [[{'predicate': 'hold', 'actor': ['dog'], 'patient': ['ball'], 'locative': ['park'], 'probability': 1.0}]]
    """

    KIND = "extractor"

    def __init__(
        self, model: str | os.PathLike[str] | None = None, *, cluster: Cluster = None, progress: Progress = SILENT
    ) -> None:
        require_extra("photos")
        self.cluster, self.progress = cluster, progress
        self._model = read_model(model or BUILT_IN / "extractor.safetensors", self.KIND)
        self._loaded: Any = None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return cls(path)

    def predict(self, captions: Iterable[str]) -> list[list[CaptionTuple]]:
        """The tuples of each caption."""
        return list(self.stream(captions))

    def stream(self, captions: Iterable[str]) -> Iterator[list[CaptionTuple]]:
        """`predict`, in constant memory."""
        if isinstance(captions, str):
            raise InputError("Pass a list of captions, not one string.")
        total = len(captions) if isinstance(captions, Sequence) else None
        if isinstance(captions, Sequence):
            _refuse_if_foreign(captions[:: 1 + len(captions) // _SAMPLED])
        foreign, first = 0, ""
        for done, read in enumerate(distribute(self._read, captions, self.cluster, _CHUNK), start=1):
            if isinstance(read, str):
                foreign, first = foreign + 1, first or read
            self.progress.update("Reading captions", done, total)
            yield [] if isinstance(read, str) else read
        if foreign:
            self.progress.skip(f"{foreign:,} caption{'s' * (foreign > 1)}", f"not in English, such as {first}")

    def _read(self, captions: Iterable[str]) -> Iterator[list[CaptionTuple] | str]:
        """Each caption's tuples, or, for one that is not English, what to tell the user of it."""
        for chunk in batched(captions, _CHUNK):
            parsed = {caption: caption_sentences(caption) for caption in chunk}
            foreign = {caption: said for caption in parsed if (said := _foreign(caption, parsed[caption]))}
            parsed = {caption: found for caption, found in parsed.items() if caption not in foreign}
            runner, splitter = self._load()
            tags = iter(tag(splitter([words for found in parsed.values() for words in found]), runner, runner.streams))
            tagged = {caption: list(islice(tags, len(found))) for caption, found in parsed.items()}
            yield from (foreign.get(caption) or decode(parsed[caption], tagged[caption]) for caption in chunk)

    def fit(
        self,
        captions: Sequence[str],
        tuples: Sequence[Sequence[Mapping[str, Any]]],
        *,
        epochs: int = 10,
        random_state: int = 0,
    ) -> Self:
        """Learn from the caller's own tuples, a list for each caption, starting from the present weights.

        A tuple has the keys of `predict`'s, and its values may be lemmas or words as written.
        """
        if len(captions) != len(tuples):
            raise InputError(f"There are {len(captions)} captions and {len(tuples)} lists of tuples.")
        parsed = [caption_sentences(caption) for caption in captions]
        tags = [tags for found, written in zip(parsed, tuples, strict=True) for tags in targets(found, written)]
        if not any(tagged.anchors[:, 1:].any() for tagged in tags):
            raise InputError("No tuple's predicate or actor is a word of its caption, so there is nothing to learn.")
        require_extra("torch")
        opt_out()
        from tuplet.captions.network import load_tagger
        from tuplet.captions.training import train

        encoder = Pretrained(**self._model.metadata["encoder"])
        folder = encoder.folder(self.progress)
        tagger = load_tagger(folder, self._model.metadata["layers"], self._model.arrays)
        splitter = Splitter((folder / "tokenizer.json").read_text(encoding="utf-8"))
        pieces = splitter([words for found in parsed for words in found])
        train(tagger, pieces, tags, epochs=epochs, rate=5e-4, seed=random_state, progress=self.progress)
        self._model = extractor_file(tagger, encoder)
        self._loaded = None
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        write_model(path, self._model)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loaded": None, "cluster": None, "progress": SILENT}

    def _write_network(self, folder: Path) -> None:
        from tuplet.captions.graph import tagger_graph

        tagger_graph(self._model.arrays, self._model.metadata["layers"], self.progress).save(folder)

    def _load(self) -> Any:
        if self._loaded is None:
            key = f"extractor {_VERSION} {checksum(self._model.arrays, self._model.metadata)}"
            runner = OpenVinoRunner(key, self._write_network)
            self._loaded = runner, Splitter(runner.file("tokenizer.json"))
        return self._loaded


def extractor_file(tagger: "Tagger", encoder: Pretrained) -> ModelFile:
    """A trained tagger as a model file. Only the head is stored, since the encoder stays frozen."""
    arrays = {name: weights.numpy().astype(np.float16) for name, weights in tagger.head.state_dict().items()}
    return ModelFile(TupleExtractor.KIND, {"encoder": asdict(encoder), "layers": tagger.layers}, arrays)
