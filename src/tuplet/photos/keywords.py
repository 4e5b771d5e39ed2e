"""Choose which of a photo's labels are worth a keyword."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from tuplet.text import lexicon

if TYPE_CHECKING:
    from tuplet.photos.labelling import Labelling

DEFAULT_THRESHOLD = 0.5

FieldLabel = tuple[str, str]  # a field, and one of its labels

# True of so many photos that nobody would look for one by them.
_FILLER = {
    "predicate": frozenset(
        """wear look hold stand sit dress take fill cover top watch stare face pose park hang lay lie lean rest show
        display surround line move pass travel stop wait pull put turn reach seat do have be""".split()
    ),
    "actor": lexicon.COLOURS | frozenset("top trick slice group air outfit adult".split()),
    "locative": frozenset("air ground outside inside outdoors indoors wall floor corner side midair".split()),
}
# Groups of labels that are not synonyms, but are too alike to stand side by side.
_ALIKE = """person, people; child, kid, toddler, baby; street, road, roadway; ocean, sea, water; beach, shore, sand;
    mountain, hill, hillside, mountainside; field, grass, pasture; path, trail; airplane, plane, jet, airliner;
    computer, laptop; table, desk; room, living room; ski, skiing; skateboard, skateboarding, skate; board, surfboard;
    board, skateboard; board, snowboard; jump, leap; skateboarder, skater; food, meal; track, railroad; pool, water;
    lake, water; river, water; dog, puppy; cat, kitten; game, match; police, policeman, officer; pan, skillet;
    bookshelf, bookcase, shelf; statue, sculpture; insect, bug; boat, sailboat; blanket, comforter; plant, bush;
    bull, cow; violin, viol, viola; art, artwork; oven, stove"""
_ALIKE_GROUPS = [frozenset(map(str.strip, group.split(","))) for group in _ALIKE.split(";")]


def keywords(labelling: "Labelling", threshold: float = DEFAULT_THRESHOLD) -> list[FieldLabel]:
    """The labels of one photo that should become keywords, in the order that `labelling` has them.

    A label must have a probability of `threshold` or more, and be no filler. Of labels that say nearly the same, only
    the likeliest is kept. All the labels of a field that the user answered are kept. An uncertain photo has none.
    """
    if labelling["uncertain"]:
        return []
    answered = labelling.get("answered", ())
    probabilities = _likely_labels(labelling, threshold, answered)
    likely_words = {label for _, label in probabilities}

    kept = [(field, label) for field, label in probabilities if field in answered]
    for field, label in sorted(probabilities, key=probabilities.__getitem__, reverse=True):
        is_repeated = any(_are_alike(label, other) for _, other in kept)
        if not is_repeated and not _is_implied(label, likely_words):
            kept.append((field, label))
    return [pair for pair in probabilities if pair in kept]


def _likely_labels(labelling: "Labelling", threshold: float, answered: Collection[str]) -> dict[FieldLabel, float]:
    """The probability of each label that is an answer, or is likely and no filler."""
    probabilities = {}
    for field, entries in labelling["fields"].items():
        filler = _FILLER.get(field, frozenset())
        for entry in entries:
            label, probability = entry["label"], entry["probability"]
            if field in answered or (probability >= threshold and label not in filler):
                probabilities[field, label] = probability
    return probabilities


def _are_alike(label: str, other: str) -> bool:
    if label == other or other in lexicon.SYNONYMS.get(label, ()):
        return True
    return any(label in group and other in group for group in _ALIKE_GROUPS)


def _is_implied(label: str, others: set[str]) -> bool:
    """Whether one of the other labels is more specific: "man" implies "person", and "ice rink" implies "rink"."""
    if label == "person":
        kinds_of_people = (others & lexicon.PEOPLE) - {"person", "people"}
        if kinds_of_people:
            return True
    return any(other.endswith(f" {label}") for other in others)
