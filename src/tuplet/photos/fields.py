"""The fields of a photo's tuple."""

from tuplet.errors import InputError

FIELDS = ("predicate", "actor", "locative")  # as results list them
CHAIN = ("locative", "predicate", "actor")  # as the model links them
EMPTY = ""  # the label of a field that a caption leaves out. It is every field's first class.


def check_field(name: str) -> str:
    if name not in FIELDS:
        raise InputError(f"There is no field {name!r}. Choose from {', '.join(FIELDS)}.")
    return name
