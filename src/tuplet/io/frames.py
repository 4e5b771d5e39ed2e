"""Frames, columns and cells of pandas, Polars, Arrow and NumPy, where a caller may pass those or Python's own."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

BLANKS = ("<NA>", "NaT", "nan", "NaN")  # how the missing values of pandas and NumPy print
_LIST_METHODS = ("to_pylist", "to_list", "tolist")  # Arrow's; pandas' and Polars'; NumPy's


def is_frame(source: object) -> bool:
    """Whether it is a data frame of pandas, Polars, Arrow or the like."""
    if isinstance(source, str | os.PathLike | list | tuple | dict | Iterator):  # spares the import
        return False
    import narwhals

    return narwhals.dependencies.is_into_dataframe(source) or narwhals.dependencies.is_polars_lazyframe(source)


def is_column(value: object) -> bool:
    """Whether `value` is a Series or an array."""
    return any(hasattr(value, method) for method in _LIST_METHODS)


def is_blank(value: object) -> bool:
    """Whether a value is None, or a data frame's mark for a missing one."""
    return value is None or (not isinstance(value, str) and str(value) in BLANKS)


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
    return None if is_blank(value) else value
