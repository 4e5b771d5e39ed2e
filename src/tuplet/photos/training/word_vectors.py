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


def read_word_vectors(path: str | os.PathLike[str], words: Collection[str]) -> dict[str, NDArray[np.float32]]:
    """The vectors of the lower-case `words` that the file has, in constant memory.

    A name with .bin is the binary format and any other is text; either may end in .gz. A word in
    lower case is preferred, else its first spelling counts, which in these files is the commonest.
    """
    path = Path(path)
    suffixes = [suffix.lower() for suffix in path.suffixes]
    found: dict[str, NDArray[np.float32]] = {}
    try:
        with gzip.open(path) if suffixes[-1:] == [".gz"] else path.open("rb") as file:
            binary = ".bin" in suffixes[-2:]
            for spelt, values in _binary_entries(file) if binary else _text_entries(file):
                word = spelt.decode("utf-8-sig", errors="replace")  # word2vec cuts long words inside a character
                if (key := word.lower()) in words and (key == word or key not in found):
                    found[key] = np.frombuffer(values, "<f4") if binary else np.array(values.split(), np.float32)
        if len({len(vector) for vector in found.values()}) > 1:
            raise ValueError("its vectors differ in length")
    except (ValueError, EOFError, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is not a whole word2vec file ({error}). A binary one must be named .bin.") from error
    return found


def _text_entries(file: BufferedIOBase) -> Iterator[list[bytes]]:
    """The line of counts is optional, as GloVe's files have none."""
    missing = 0
    for number, line in enumerate(file):
        if number == 0 and (counts := re.fullmatch(rb"\W*(\d+) \d+\s*", line)):
            missing = int(counts[1])
        elif len(entry := line.split(None, 1)) == 2:
            missing -= 1
            yield entry
    if missing > 0:
        raise EOFError("it ends early")


def _binary_entries(file: BufferedIOBase) -> Iterator[tuple[bytes, bytes]]:
    count, width = map(int, file.readline(100).split())
    entry = re.compile(rb"\n?([^ ]{0,1000}) (.{%d})" % (4 * width), re.DOTALL)
    buffer, place = b"", 0
    for _ in range(count):
        if not (match := entry.match(buffer, place)):
            buffer = buffer[place:] + file.read(1 << 20)
            if not (match := entry.match(buffer)):
                raise EOFError("it ends early")
        place = match.end()
        yield match[1], match[2]
