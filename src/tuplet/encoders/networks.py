"""Pretrained networks as torch modules. Importing this imports torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, PreTrainedModel
from transformers.utils import logging


class TorchNetwork(NamedTuple):
    """A network, ready to run or to export."""

    module: torch.nn.Module
    example: tuple[torch.Tensor, ...]  # inputs to trace it with
    shapes: list[list[int]]  # of the inputs, with −1 where the size varies
    files: dict[str, str]  # what its caller needs beside it, such as a tokenizer, by file name
    table: NDArray[np.float32] | None = None  # token embeddings, whose rows the caller looks up


def load_pretrained(folder: Path, **settings: object) -> PreTrainedModel:
    """The model in `folder`, in float32. No code that it brings is run. `settings` go to `from_pretrained`."""
    with _quietly():
        model = AutoModel.from_pretrained(
            folder, dtype=torch.float32, local_files_only=True, trust_remote_code=False, **settings
        )
    return model.eval()


@contextmanager
def _quietly() -> Iterator[None]:
    """Turn off the warnings and progress bars of transformers, and then restore the caller's settings."""
    verbosity = logging.get_verbosity()
    had_progress_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_progress_bars:
            logging.enable_progress_bar()
