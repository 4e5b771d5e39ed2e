"""Errors whose message is meant for the user, as it stands."""

from importlib.util import find_spec


class TupletError(Exception):
    """The work could not be done."""


class InputError(TupletError, ValueError):
    """The input is refused. The message gives the bad value and the next step."""


class MissingExtraError(TupletError, ImportError):
    """An optional dependency is not installed."""


def require_photos_extra() -> None:
    """Raise one line with the install command unless the `photos` extra is there. Imports nothing."""
    for module in ("PIL", "huggingface_hub", "openvino", "tokenizers", "torch", "transformers"):
        if find_spec(module) is None:
            raise MissingExtraError(
                f'This needs the photos extra ({module} is missing). In Tuplet\'s folder, run: pip install ".[photos]"'
            )
