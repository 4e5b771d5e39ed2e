"""Unit vectors for photos and for text, from a CLIP-family model, each computed once."""

import hashlib
import itertools
import json
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tuplet.encoders import devices
from tuplet.encoders.export import export_apart
from tuplet.encoders.pretrained import SIGLIP, Pretrained
from tuplet.encoders.runtime import OpenVinoRunner, Runner, TorchRunner
from tuplet.encoders.store import VectorStore
from tuplet.errors import TupletError, require_extra
from tuplet.io.paths import absolute
from tuplet.parallel.maps import batched, ordered_map
from tuplet.progress import SILENT, Progress

if TYPE_CHECKING:
    from tokenizers import Tokenizer

DEFAULT_ENCODER = SIGLIP.name
_VERSION = 2  # of the decoding, the towers and the store. Raise it when they change a stored vector.
_INT8_VERSION = 1  # of its scales
_TEXT_BATCH = 8


@dataclass(slots=True)
class Encoded:
    """A photo's vector, or the reason that it has none."""

    path: str  # absolute
    vector: NDArray[np.float16] | None = None
    error: str | None = None
    digest: bytes = b""
    pixels: NDArray[np.uint8] | None = None  # held only between decoding and inference


class PhotoEncoder:
    """Vectors are rounded to float16, as the store keeps them, so a first run and a later one agree.

    Unless `exact`, the default model's photo tower runs in int8 where that is faster. The two are stored apart.
    """

    def __init__(
        self, model: Pretrained, device: str = "auto", progress: Progress = SILENT, exact: bool = False
    ) -> None:
        require_extra("photos")
        self.model, self.exact = model, exact
        self.encoded = 0  # photos, apart from those that the store had
        self._device = device
        self._progress = progress
        self._store = VectorStore()
        self._photo_runner: Runner | None = None
        self._text_tower: tuple[Runner, Tokenizer] | None = None
        self._opening = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return PhotoEncoder, (self.model, self._device, SILENT, self.exact)

    @cached_property
    def int8(self) -> bool:
        """Whether the photo tower runs in int8 here."""
        return self.model == SIGLIP and not self.exact and devices.gains_by_int8(self._device)

    def release(self) -> None:
        """Free the networks' memory, until the next new photo or text."""
        self._photo_runner = self._text_tower = None

    def encode(self, paths: Iterable[str | os.PathLike[str]]) -> Iterator[Encoded]:
        """Each photo's result, in order and in constant memory. The network loads only if one is new."""
        photos = (
            Encoded(path, vector)
            for batch in batched(absolute(paths), 900)
            for path, vector in zip(batch, self._store.known(self._key("photo"), batch), strict=True)
        )
        for photo in photos:
            if photo.vector is None and self._is_new(photo):
                yield from self._encode_new(itertools.chain([photo], photos))
            else:
                yield photo

    def encode_text(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """The text tower's vectors, of shape (len(texts), d)."""
        key = self._key("text")
        digests = {text: hashlib.sha256(text.encode()).digest() for text in texts}
        found = {text: self._store.get(key, digest) for text, digest in digests.items()}
        if new := [text for text, vector in found.items() if vector is None]:
            runner, tokenizer = self.open_text_tower()
            # SigLIP 2 was trained on lower case, and its tokenizer does not see to that.
            encoded = tokenizer.encode_batch([text.lower() for text in new])
            tokens = np.array([[text.ids, text.attention_mask] for text in encoded], dtype=np.int64)
            table = runner.table()

            def run(start: int) -> NDArray[np.float16]:
                batch = slice(start, start + _TEXT_BATCH)
                rows = table[tokens[batch, 0]].astype(np.float32)
                return self._infer(runner, [tokens[batch], rows], key, [digests[text] for text in new[batch]])

            results = ordered_map(run, range(0, len(new), _TEXT_BATCH), runner.streams, 2 * runner.streams)
            for done, (text, vector) in enumerate(zip(new, itertools.chain.from_iterable(results), strict=True), 1):
                found[text] = vector
                self._progress.update("Encoding labels", done, len(new))
        return np.array([found[text] for text in texts], dtype=np.float32)

    def _is_new(self, photo: Encoded) -> bool:
        """Look a photo up by its content, since it may only have moved."""
        try:
            photo.digest = self._store.digest(photo.path)
            photo.vector = self._store.get(self._key("photo"), photo.digest)
        except OSError as error:
            photo.error = error.strerror or str(error)
        return photo.vector is None and photo.error is None

    def _encode_new(self, photos: Iterable[Encoded]) -> Iterator[Encoded]:
        """Decode on one set of threads while another runs the network."""
        from tuplet.encoders.geometry import Geometry
        from tuplet.photos.files.decoding import read_photo
        from tuplet.photos.files.opening import UnreadablePhotoError

        with self._opening:
            runner = self._photo_runner = self._photo_runner or self._open("photo")
        geometry = Geometry(**json.loads(runner.file("geometry.json")))

        def decode(group: list[Encoded]) -> list[Encoded]:
            for photo in group:
                if photo.vector is None and self._is_new(photo):
                    try:
                        pixels = read_photo(photo.path, geometry)
                        if self._store.digest(photo.path) != photo.digest:
                            raise UnreadablePhotoError("it changed while it was being read")
                        photo.pixels = pixels
                    except (UnreadablePhotoError, OSError) as error:
                        photo.error = str(error)
            return group

        def infer(group: list[Encoded]) -> list[Encoded]:
            if new := [photo for photo in group if photo.pixels is not None]:
                pixels = np.array([photo.pixels for photo in new])
                vectors = self._infer(runner, [pixels], self._key("photo"), [photo.digest for photo in new])
                for photo, vector in zip(new, vectors, strict=True):
                    photo.vector, photo.pixels = vector, None
                self.encoded += len(new)
            return group

        decoders = min(os.cpu_count() or 1, 16)
        decoded = ordered_map(decode, _groups(photos, runner.batch), decoders, decoders + 1)
        for group in ordered_map(infer, decoded, runner.streams, 2 * runner.streams + 1):
            yield from group

    def _infer(self, runner: Runner, inputs: list[Any], key: str, digests: list[bytes]) -> NDArray[np.float16]:
        """Stores the vectors on the spot, so that an interrupted run keeps them."""
        (vectors,) = runner(*inputs)
        vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)
        if not np.isfinite(vectors).all():
            raise TupletError(f"{self.model.name} gave a vector that is not finite. Try the device cpu.")
        self._store.put(key, digests, vectors)
        return vectors

    def _key(self, tower: str) -> str:
        precision = f" int8 {_INT8_VERSION}" if tower == "photo" and self.int8 else ""
        return f"{tower} {_VERSION} {self.model.revision}{precision}"

    def open_text_tower(self) -> tuple[Runner, "Tokenizer"]:
        """It stays open, so a caller may have it ready before the first text."""
        from tokenizers import Tokenizer

        with self._opening:
            if self._text_tower is None:
                runner = self._open("text")
                self._text_tower = runner, Tokenizer.from_str(runner.file("tokenizer.json"))
            return self._text_tower

    def _open(self, tower: str) -> Runner:
        if gpu := devices.gpu(self._device):
            return TorchRunner(_in_torch(tower), self.model.folder(self._progress), gpu)
        return OpenVinoRunner(self._key(tower), partial(self._write, tower))

    def _write(self, tower: str, folder: Path) -> None:
        """The default model is built from its weights, and any other is converted from torch."""
        if self.model != SIGLIP:
            require_extra("torch")
            source = self.model.folder(self._progress)
            self._progress.note(f"Converting the {tower} tower of {self.model.name} for this CPU, once.")
            export_apart(_in_torch(tower), source, folder)
            return
        from tuplet.encoders import siglip

        graph = siglip.photo_tower(self.int8, self._progress) if tower == "photo" else siglip.text_tower(self._progress)
        graph.save(folder)


def _in_torch(tower: str) -> str:
    return f"tuplet.encoders.towers:{tower}_tower"


def _groups(photos: Iterable[Encoded], batch: int) -> Iterator[list[Encoded]]:
    """Runs of photos that hold one batch of new ones, or enough known ones to be worth passing on."""
    group: list[Encoded] = []
    new = 0
    for photo in photos:
        group.append(photo)
        new += photo.vector is None
        if new == batch or len(group) == 1024:
            yield group
            group, new = [], 0
    if group:
        yield group
