"""Read word2vec files."""

import gzip
import os
import re
from collections.abc import Collection, Iterator
from io import BufferedIOBase
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tuplet.errors import InputError

_TEXT_HEADER = re.compile(rb"\W*(\d+) \d+\s*")
_BLOCK = 1 << 20  # bytes


def read_word_vectors(path: str | os.PathLike[str], words: Collection[str]) -> dict[str, NDArray[np.float32]]:
    """The vectors of the lower-case `words` that the file has, in constant memory.

    A name with .bin is the binary format and any other is text; either may end in .gz. A word in
    lower case is preferred, else its first spelling counts, which in these files is the commonest.
    """
    path = Path(path)
    suffixes = [suffix.lower() for suffix in path.suffixes]
    is_gzipped = suffixes[-1:] == [".gz"]
    read = _read_binary if ".bin" in suffixes[-2:] else _read_text
    try:
        with gzip.open(path) if is_gzipped else path.open("rb") as file:
            vectors = read(file, words)
        if len({len(vector) for vector in vectors.values()}) > 1:
            raise ValueError("its vectors differ in length")
    except (ValueError, EOFError, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is not a whole word2vec file ({error}). A binary one must be named .bin.") from error
    return vectors


def _read_text(file: BufferedIOBase, words: Collection[str]) -> dict[str, NDArray[np.float32]]:
    entries = _wanted(_text_entries(file), words)
    return {word: np.array(values.split(), np.float32) for word, values in entries.items()}


def _read_binary(file: BufferedIOBase, words: Collection[str]) -> dict[str, NDArray[np.float32]]:
    entries = _wanted(_binary_entries(file), words)
    return {word: np.frombuffer(values, "<f4") for word, values in entries.items()}


def _wanted(entries: Iterator[tuple[bytes, bytes]], words: Collection[str]) -> dict[str, bytes]:
    """The values of each of `words`, still unparsed."""
    wanted = {}
    for spelling, values in entries:
        word = spelling.decode("utf-8-sig", errors="replace")  # word2vec cuts long words inside a character
        lower_case = word.lower()
        if lower_case in words and (word == lower_case or lower_case not in wanted):
            wanted[lower_case] = values
    return wanted


def _text_entries(file: BufferedIOBase) -> Iterator[tuple[bytes, bytes]]:
    """Each line's word and values. The first line may give the count and the width, but GloVe's files have none."""
    remaining = 0
    for number, line in enumerate(file):
        header = _TEXT_HEADER.fullmatch(line) if number == 0 else None
        parts = line.split(None, 1)
        if header:
            remaining = int(header[1])
        elif len(parts) == 2:
            remaining -= 1
            yield parts[0], parts[1]
    if remaining > 0:
        raise EOFError("it ends early")


def _binary_entries(file: BufferedIOBase) -> Iterator[tuple[bytes, bytes]]:
    """After a line with the count and the width, each entry is a word, a space and that many float32."""
    count, width = map(int, file.readline(100).split())
    entry = re.compile(rb"\n?([^ ]{0,1000}) (.{%d})" % (4 * width), re.DOTALL)
    buffer, place = b"", 0
    for _ in range(count):
        match = entry.match(buffer, place)
        if not match:
            buffer = buffer[place:] + file.read(_BLOCK)
            match = entry.match(buffer)
        if not match:
            raise EOFError("it ends early")
        place = match.end()
        yield match[1], match[2]
