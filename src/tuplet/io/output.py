"""The text that Tuplet writes, as JSON and as UTF-8."""

import json
from collections.abc import Iterable
from typing import BinaryIO

_strict_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, allow_nan=False, default=str).encode


def json_text(value: object) -> str:
    """`value` as one line of JSON. JSON has no infinity and no NaN, so they are written as null."""
    try:
        return _strict_json(value)
    except ValueError:
        lenient = json.dumps(value, default=str)
        with_nulls = json.loads(lenient, parse_constant=lambda _: None)
        return _strict_json(with_nulls)


def write_text(parts: Iterable[str], file: BinaryIO) -> None:
    """Write UTF-8. A file name that is not UTF-8 holds lone surrogates, whose backslash form is valid JSON."""
    file.writelines(part.encode(errors="backslashreplace") for part in parts)
