"""Choose the model that training starts from."""

import os
from collections.abc import Collection, Sequence
from typing import TypeAlias

from tuplet.encoders.pretrained import Pretrained
from tuplet.photos.model import PhotoModel
from tuplet.photos.storage import open_model

Start: TypeAlias = str | os.PathLike[str] | PhotoModel | None
AUTO = "auto"  # the built-in model, if training can continue from it
NONE = "none"


def named_start(start: Start) -> PhotoModel | None:
    """The model that the user named, if they named one."""
    if isinstance(start, PhotoModel):
        return start
    if start is None or start in (AUTO, NONE):
        return None
    return open_model(start)


def why_not_continue(
    model: PhotoModel, fields: Collection[str], encoder: Pretrained, new_model_choices: Sequence[str]
) -> str | None:
    """Why training cannot continue from `model`, or None if it can.

    `new_model_choices` describes those of the user's settings that only a new model can follow.
    """
    if set(fields) != set(model.fields):
        return f"its fields are {', '.join(model.fields)}, and yours are {', '.join(fields)}"
    if encoder != model.encoder:
        return f"its encoder is {model.encoder.name}"
    if new_model_choices:
        return f"{new_model_choices[0]} needs a new model"
    return None
