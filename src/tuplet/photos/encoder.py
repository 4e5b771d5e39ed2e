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
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tuplet.encoders import devices
from tuplet.encoders.export import export_apart
from tuplet.encoders.pretrained import SIGLIP, Pretrained
from tuplet.encoders.runtime import OpenVinoRunner, Runner, TorchRunner
from tuplet.encoders.store import VectorStore
from tuplet.errors import TupletError, require_extra
from tuplet.io.paths import absolute
from tuplet.parallel.maps import ordered_map
from tuplet.progress import SILENT, Progress

if TYPE_CHECKING:
    from tokenizers import Tokenizer

    from tuplet.encoders.geometry import Geometry

Pixels: TypeAlias = NDArray[np.uint8]  # (height, width, 3), fitted to the encoder's geometry
Source: TypeAlias = str | os.PathLike[str] | Pixels
Tower: TypeAlias = Literal["photo", "text"]

DEFAULT_ENCODER = SIGLIP.name
_VERSION = 2  # of the decoding, the towers and the store. Raise it when they change a stored vector.
_INT8_VERSION = 1  # of its scales
_TEXT_BATCH = 8
_LOOKED_UP_AT_ONCE = 900  # paths, which is the most that the store takes
_LONGEST_GROUP = 1024  # photos that may wait for a batch of new ones to fill
_MOST_DECODERS = 16


@dataclass(slots=True)
class Encoded:
    """A photo's vector, or the reason that it has none."""

    path: str  # absolute, or empty for pixels that came from no file
    vector: NDArray[np.float16] | None = None
    error: str | None = None
    is_new: bool = False  # whether the network made the vector just now, because the store lacked it
    digest: bytes = b""  # of its content, which is its key in the store
    pixels: Pixels | None = None  # held only between decoding and inference

    @property
    def is_pending(self) -> bool:
        return self.vector is None and self.error is None


class PhotoEncoder:
    """The two towers of `model`, behind a store that keeps each vector. A tower loads when it is first needed.

    Vectors are rounded to float16, as the store keeps them, so a first run and a later one agree.
    Unless `exact`, the default model's photo tower runs in int8 where that is faster. The two are stored apart.
    """

    def __init__(
        self, model: Pretrained, device: str = "auto", progress: Progress = SILENT, exact: bool = False
    ) -> None:
        require_extra("photos")
        self.model = model
        self.exact = exact
        self._device = device
        self._progress = progress
        self._store = VectorStore()
        self._photo_runner: Runner | None = None
        self._text_tower: tuple[Runner, Tokenizer] | None = None
        self._opening = threading.Lock()

    def __repr__(self) -> str:
        return f"PhotoEncoder({self.model.name!r}, device={self._device!r}, exact={self.exact})"

    def __reduce__(self) -> tuple[type["PhotoEncoder"], tuple[Pretrained, str, Progress, bool]]:
        return PhotoEncoder, (self.model, self._device, SILENT, self.exact)

    @cached_property
    def int8(self) -> bool:
        """Whether the photo tower runs in int8 here."""
        return self.model == SIGLIP and not self.exact and devices.gains_by_int8(self._device)

    @cached_property
    def geometry(self) -> "Geometry":
        """How a picture is resized and cropped for the photo tower. Asking for it loads that tower."""
        from tuplet.encoders.geometry import Geometry

        return Geometry(**json.loads(self._open_photo_tower().file("geometry.json")))

    def release(self) -> None:
        """Free the networks' memory, until the next new photo or text."""
        self._photo_runner = self._text_tower = None

    def encode(self, sources: Iterable[Source]) -> Iterator[Encoded]:
        """Each photo's result, in order and in constant memory. The network loads only if one is new."""
        photos = self._looked_up(sources)
        for photo in photos:
            self._look_up_content(photo)
            if photo.is_pending:
                yield from self._encode_new(itertools.chain([photo], photos))
                return
            yield photo

    def encode_text(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """The text tower's vectors, of shape (len(texts), d)."""
        key = self._key("text")
        vectors = {text: self._store.get(key, _text_digest(text)) for text in texts}
        new = [text for text, vector in vectors.items() if vector is None]
        if new:
            for done, (text, vector) in enumerate(zip(new, self._encode_new_texts(new), strict=True), start=1):
                vectors[text] = vector
                self._progress.update("Encoding labels", done, len(new))
        return np.array([vectors[text] for text in texts], dtype=np.float32)

    def _encode_new_texts(self, texts: list[str]) -> Iterator[NDArray[np.float16]]:
        runner, tokenizer = self.open_text_tower()
        # SigLIP 2 was trained on lower case, and its tokenizer does not see to that.
        encodings = tokenizer.encode_batch([text.lower() for text in texts])
        tokens = np.array([[encoding.ids, encoding.attention_mask] for encoding in encodings], dtype=np.int64)
        embedding_table = runner.table()

        def encode_batch(start: int) -> NDArray[np.float16]:
            batch = slice(start, start + _TEXT_BATCH)
            embeddings = embedding_table[tokens[batch, 0]].astype(np.float32)
            digests = [_text_digest(text) for text in texts[batch]]
            return self._infer(runner, [tokens[batch], embeddings], self._key("text"), digests)

        starts = range(0, len(texts), _TEXT_BATCH)
        for vectors in ordered_map(encode_batch, starts, runner.streams, 2 * runner.streams):
            yield from vectors

    def _looked_up(self, sources: Iterable[Source]) -> Iterator[Encoded]:
        """The photos, with the vectors that the store can give without reading a file."""
        paths: list[str | os.PathLike[str]] = []
        for source in sources:
            if isinstance(source, np.ndarray):
                yield from self._look_up_paths(paths)
                paths = []
                yield self._look_up_pixels(source)
                continue
            paths.append(source)
            if len(paths) == _LOOKED_UP_AT_ONCE:
                yield from self._look_up_paths(paths)
                paths = []
        yield from self._look_up_paths(paths)

    def _look_up_paths(self, paths: Sequence[str | os.PathLike[str]]) -> Iterable[Encoded]:
        if not paths:
            return []
        absolute_paths = list(absolute(paths))
        return map(Encoded, absolute_paths, self._store.known(self._key("photo"), absolute_paths))

    def _look_up_pixels(self, pixels: Pixels) -> Encoded:
        digest = b"pixels " + hashlib.sha256(pixels.tobytes()).digest()  # which no file's digest can equal
        vector = self._store.get(self._key("photo"), digest)
        if vector is None:
            return Encoded("", digest=digest, pixels=pixels)
        return Encoded("", vector)

    def _look_up_content(self, photo: Encoded) -> None:
        """Look a file that is not known by its path up by its content, since it may only have moved."""
        if not (photo.is_pending and photo.path):
            return
        try:
            photo.digest = self._store.digest(photo.path)
            photo.vector = self._store.get(self._key("photo"), photo.digest)
        except OSError as error:
            photo.error = error.strerror or str(error)

    def _encode_new(self, photos: Iterable[Encoded]) -> Iterator[Encoded]:
        """Decode on one set of threads while another runs the network."""
        runner = self._open_photo_tower()
        decoders = min(os.cpu_count() or 1, _MOST_DECODERS)
        groups = _groups(photos, runner.batch)
        decoded = ordered_map(partial(self._decode_group, self.geometry), groups, decoders, decoders + 1)
        for group in ordered_map(partial(self._infer_group, runner), decoded, runner.streams, 2 * runner.streams + 1):
            yield from group

    def _decode_group(self, geometry: "Geometry", group: list[Encoded]) -> list[Encoded]:
        """Give each new file of the group its pixels, or its error."""
        from tuplet.photos.files.decoding import read_photo
        from tuplet.photos.files.opening import UnreadablePhotoError

        for photo in group:
            self._look_up_content(photo)
            if not photo.is_pending or photo.pixels is not None:
                continue
            try:
                pixels = read_photo(photo.path, geometry)
                if self._store.digest(photo.path) != photo.digest:
                    raise UnreadablePhotoError("it changed while it was being read")
                photo.pixels = pixels
            except (UnreadablePhotoError, OSError) as error:
                photo.error = str(error)
        return group

    def _infer_group(self, runner: Runner, group: list[Encoded]) -> list[Encoded]:
        """Turn the pixels in the group into vectors."""
        new = [photo for photo in group if photo.pixels is not None]
        if not new:
            return group
        pixels = np.array([photo.pixels for photo in new])
        vectors = self._infer(runner, [pixels], self._key("photo"), [photo.digest for photo in new])
        for photo, vector in zip(new, vectors, strict=True):
            photo.vector = vector
            photo.pixels = None
            photo.is_new = True
        return group

    def _infer(self, runner: Runner, inputs: list[np.ndarray], key: str, digests: list[bytes]) -> NDArray[np.float16]:
        """Run a tower on one batch. The unit vectors are stored at once, so that an interrupted run keeps them."""
        (vectors,) = runner(*inputs)
        vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)
        if not np.isfinite(vectors).all():
            raise TupletError(f"{self.model.name} gave a vector that is not finite. Try the device cpu.")
        self._store.put(key, digests, vectors)
        return vectors

    def _key(self, tower: Tower) -> str:
        """The name under which a tower's network and its vectors are kept."""
        precision = f" int8 {_INT8_VERSION}" if tower == "photo" and self.int8 else ""
        return f"{tower} {_VERSION} {self.model.revision}{precision}"

    def open_text_tower(self) -> tuple[Runner, "Tokenizer"]:
        """Load the text tower and its tokenizer. They stay open, so a caller may have them ready in advance."""
        from tokenizers import Tokenizer

        with self._opening:
            if self._text_tower is None:
                runner = self._open("text")
                self._text_tower = runner, Tokenizer.from_str(runner.file("tokenizer.json"))
            return self._text_tower

    def _open_photo_tower(self) -> Runner:
        with self._opening:
            if self._photo_runner is None:
                self._photo_runner = self._open("photo")
            return self._photo_runner

    def _open(self, tower: Tower) -> Runner:
        gpu = devices.gpu(self._device)
        if gpu:
            return TorchRunner(_in_torch(tower), self.model.folder(self._progress), gpu)
        return OpenVinoRunner(self._key(tower), partial(self._write, tower))

    def _write(self, tower: Tower, folder: Path) -> None:
        """Write a tower for OpenVINO. The default model is built from its weights, and others converted from torch."""
        if self.model != SIGLIP:
            require_extra("torch")
            source = self.model.folder(self._progress)
            self._progress.note(f"Converting the {tower} tower of {self.model.name} for this CPU, once.")
            export_apart(_in_torch(tower), source, folder)
            return
        from tuplet.encoders import siglip

        if tower == "photo":
            siglip.photo_tower(self.int8, self._progress).save(folder)
        else:
            siglip.text_tower(self._progress).save(folder)


def _text_digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def _in_torch(tower: Tower) -> str:
    """The function that builds a tower in torch, by name, so that torch is imported only where it runs."""
    return f"tuplet.encoders.towers:{tower}_tower"


def _groups(photos: Iterable[Encoded], batch: int) -> Iterator[list[Encoded]]:
    """Runs of photos that hold one batch of new ones, or enough known ones to be worth passing on."""
    group: list[Encoded] = []
    new = 0
    for photo in photos:
        group.append(photo)
        if photo.vector is None:
            new += 1
        if new == batch or len(group) == _LONGEST_GROUP:
            yield group
            group = []
            new = 0
    if group:
        yield group
