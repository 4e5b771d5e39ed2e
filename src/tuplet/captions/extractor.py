"""TupleExtractor: from English captions to ⟨predicate, actor, patient, locative⟩."""

import os
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from safetensors.numpy import save

from tuplet.captions.boilerplate import strip_boilerplate
from tuplet.captions.decoding import CaptionTuple, decode
from tuplet.captions.pieces import MAX_WORDS, Splitter, tag
from tuplet.captions.targets import targets
from tuplet.encoders.pretrained import Pretrained
from tuplet.encoders.privacy import opt_out
from tuplet.encoders.runtime import Recipe, open_runner
from tuplet.errors import InputError, require_photos_extra
from tuplet.io.model_file import BUILT_IN, ModelFile, checksum, read_model, write_model
from tuplet.progress import SILENT, Progress
from tuplet.text.tokens import sentences

if TYPE_CHECKING:
    from tuplet.captions.network import Tagger

MAX_CAPTION = 10_000  # characters. IPTC's own limit for a caption is 2,000.
_VERSION = 1  # of the exported network
_CHUNK = 4096  # captions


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


class TupleExtractor:
    """Reads tuples from captions. A new one has the built-in weights; `model` is the path of a saved one.

    >>> TupleExtractor().predict(["A dog holds a ball in the park."])  # doctest: +SKIP
    [[{'predicate': 'hold', 'actor': ['dog'], 'patient': ['ball'], 'locative': ['park'], 'probability': 1.0}]]
    """

    KIND = "extractor"

    def __init__(self, model: str | os.PathLike[str] | None = None, *, progress: Progress = SILENT) -> None:
        require_photos_extra()
        self.progress = progress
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
        total, done = len(captions) if isinstance(captions, Sequence) else None, 0
        remaining = iter(captions)
        while chunk := list(islice(remaining, _CHUNK)):
            parsed = {caption: caption_sentences(caption) for caption in chunk}
            runner, splitter = self._load()
            self.progress.update("Reading captions", done, total)
            tags = iter(tag(splitter([words for found in parsed.values() for words in found]), runner, runner.streams))
            tagged = {caption: list(islice(tags, len(found))) for caption, found in parsed.items()}
            yield from (decode(parsed[caption], tagged[caption]) for caption in chunk)
            done += len(chunk)
            self.progress.update("Reading captions", done, total)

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
        opt_out()
        from tuplet.captions.network import build
        from tuplet.captions.training import train

        built = build(*self._arguments())
        pieces = Splitter(built.files["tokenizer.json"])([words for found in parsed for words in found])
        tagger: Any = built.module
        train(tagger, pieces, tags, epochs=epochs, rate=5e-4, seed=random_state, progress=self.progress)
        self._model = extractor_file(tagger, Pretrained(**self._model.metadata["encoder"]))
        self._loaded = None
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        write_model(path, self._model)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loaded": None, "progress": SILENT}

    def _arguments(self) -> list[Any]:
        metadata = self._model.metadata
        folder = Pretrained(**metadata["encoder"]).folder(self.progress)
        return [str(folder), metadata["layers"], b64encode(save(self._model.arrays)).decode()]

    def _load(self) -> Any:
        if self._loaded is None:
            key = f"extractor {_VERSION} {checksum(self._model.arrays, self._model.metadata)}"
            recipe = Recipe("the caption extractor", key, "tuplet.captions.network:build", self._arguments)
            runner = open_runner(recipe, "cpu", self.progress)
            self._loaded = runner, Splitter(runner.file("tokenizer.json"))
        return self._loaded


def extractor_file(tagger: "Tagger", encoder: Pretrained) -> ModelFile:
    """A trained tagger as a model file. Only the head is stored, since the encoder stays frozen."""
    arrays = {name: weights.numpy().astype(np.float16) for name, weights in tagger.head.state_dict().items()}
    return ModelFile(TupleExtractor.KIND, {"encoder": asdict(encoder), "layers": tagger.layers}, arrays)
