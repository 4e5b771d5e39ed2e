"""The kinds of label vectors, by the names that `--label-vectors` and `Annotator.fit` take.

A kind is a function of the training data and a field's name. It returns a row for each of
`source.vocabulary.classes(field)`, the first of which is the empty label, "". The rows may have any width and scale,
and a label whose row is all zeros gets an indicator instead.

To add a kind, write its function here and list it in `KINDS`. The command's help, the choices in its error and the
kinds that "combo" tries all follow. `tuplet --help` imports this file, so import NumPy inside the function.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from tuplet.photos.training.label_vectors import LabelVectors


def _semantic_equivalence(source: "LabelVectors", field: str) -> "ArrayLike":
    """How often each other label takes this one's place in the tuples of one photo."""
    return source.substitutions(field)


def _word_vectors(source: "LabelVectors", field: str) -> "ArrayLike":
    """The label's vector in the user's word2vec file."""
    return source.looked_up(field, source.words)


def _text_vectors(source: "LabelVectors", field: str) -> "ArrayLike":
    """What the encoder's text tower makes of the label's prompts."""
    return source.centred_text(field)


KINDS: dict[str, Callable[["LabelVectors", str], "ArrayLike"]] = {
    "ser": _semantic_equivalence,
    "scwr": _word_vectors,
    "text": _text_vectors,
}

INDICATORS = "ind"  # shares nothing between labels, so it needs no function
WORD_VECTORS = "scwr"  # the kind that needs --word-vectors
COMBO = "combo"  # tries each kind, and keeps each field's best
DEFAULT_KIND = "ind+text"


def kind_names() -> list[str]:
    return [INDICATORS, *KINDS]


def kind_choices() -> str:
    """What the user may ask for, as the help and the errors put it."""
    return f"{', '.join(kind_names())}, several joined by +, or {COMBO}"
