"""Pretrained networks as torch modules. Importing this imports torch."""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from transformers import AutoModel
from transformers.utils import logging


class Built(NamedTuple):
    """A network, ready to run or to export."""

    module: torch.nn.Module
    example: tuple[torch.Tensor, ...]
    shapes: list[list[int]]  # of the inputs, with −1 where the size varies
    files: dict[str, str]  # what its caller needs beside it, such as a tokenizer
    table: Any = None  # a large array whose rows the caller looks up, so that it need never be loaded whole


def load_pretrained(folder: Path, **settings: Any) -> Any:
    """The model in `folder`, in float32, without running any code that it brings, and without chatter."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        return AutoModel.from_pretrained(
            folder, dtype=torch.float32, local_files_only=True, trust_remote_code=False, **settings
        ).eval()
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
