"""Errors whose message is meant for the user, as it stands."""

from importlib.util import find_spec


class TupletError(Exception):
    """The work could not be done."""


class InputError(TupletError, ValueError):
    """The input is refused. The message gives the bad value and the next step."""


class MissingExtraError(TupletError, ImportError):
    """An optional dependency is not installed."""


# The modules that each extra of pyproject.toml brings.
_EXTRAS = {
    "photos": ["PIL", "huggingface_hub", "lxml", "openvino", "py3langid", "tokenizers"],
    "torch": ["torch", "transformers"],
    "cluster": ["distributed"],
    "baselines": ["cca_zoo", "spacy"],
}


def has_extra(extra: str) -> bool:
    """Whether an extra is installed. It imports nothing."""
    return not _missing_modules(extra)


def require_extra(extra: str) -> None:
    """Raise an error with the install command, unless the extra is installed. It imports nothing."""
    missing = _missing_modules(extra)
    if missing:
        command = f'pip install ".[{extra}]"'
        raise MissingExtraError(
            f"This needs the {extra} extra ({missing[0]} is missing). In Tuplet's folder: {command}"
        )


def _missing_modules(extra: str) -> list[str]:
    return [module for module in _EXTRAS[extra] if find_spec(module) is None]
