"""Choose which of a photo's labels are worth a keyword."""

from collections.abc import Mapping
from typing import Any

DEFAULT_THRESHOLD = 0.5


def keywords(annotation: Mapping[str, Any], threshold: float = DEFAULT_THRESHOLD) -> list[tuple[str, str]]:
    """The (field, label) pairs whose chance reaches `threshold`. An uncertain photo has none."""
    if annotation["uncertain"]:
        return []
    return [
        (field, scored["label"])
        for field, labels in annotation["fields"].items()
        for scored in labels
        if scored["probability"] >= threshold
    ]
