"""Choose the model that training starts from."""

import os
from collections.abc import Collection, Mapping
from typing import TypeAlias

from tuplet.encoders.pretrained import Pretrained
from tuplet.photos.model import PhotoModel
from tuplet.photos.storage import open_model

Start: TypeAlias = str | os.PathLike[str] | PhotoModel | None
AUTO, NONE = "auto", "none"


def named_start(start: Start) -> PhotoModel | None:
    """The model that the user named, if they named one."""
    if start is None or start in (AUTO, NONE):
        return None
    return start if isinstance(start, PhotoModel) else open_model(start)


def obstacle(
    model: PhotoModel, fields: Collection[str], encoder: Pretrained, settings: Mapping[str, bool]
) -> str | None:
    """Why training cannot continue from `model`. `settings` says which choices that need a new model were made."""
    if set(fields) != set(model.fields):
        return f"its fields are {', '.join(model.fields)}, and yours are {', '.join(fields)}"
    if encoder != model.encoder:
        return f"its encoder is {model.encoder.name}"
    return next((f"{choice} needs a new model" for choice, made in settings.items() if made), None)
