"""Columns and cells of pandas, Polars, Arrow and NumPy, as Python's own values."""

from collections.abc import Mapping
from typing import Any

_LIST_METHODS = ("to_pylist", "to_list", "tolist")  # Arrow's; pandas' and Polars'; NumPy's


def is_column(value: object) -> bool:
    """Whether `value` is a Series or an array."""
    return any(hasattr(value, method) for method in _LIST_METHODS)


def plain(value: Any) -> Any:
    """`value` as JSON would hold it: every column, array or tuple in it is a list, and every blank is None."""
    if isinstance(value, str):
        return value
    for method in _LIST_METHODS:
        if hasattr(value, method):
            value = getattr(value, method)()
            break
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item) for item in value]
    is_blank = type(value).__name__ == "NAType" or value != value  # pandas' NA refuses to be compared
    return None if is_blank else value
