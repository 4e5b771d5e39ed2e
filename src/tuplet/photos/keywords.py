"""Choose which of a photo's labels are worth a keyword."""

from collections.abc import Mapping
from typing import Any

from tuplet.text import lexicon

DEFAULT_THRESHOLD = 0.5

# True of so many photos that nobody would look for one by them.
_FILLER = {
    "predicate": frozenset(
        """wear look hold stand sit dress take fill cover top watch stare face pose park hang lay lie lean rest show
        display surround line move pass travel stop wait pull put turn reach seat do have be""".split()
    ),
    "actor": lexicon.COLOURS | frozenset("top trick slice group air outfit adult".split()),
    "locative": frozenset("air ground outside inside outdoors indoors wall floor corner side midair".split()),
}
# Not the same, but too alike to stand side by side.
_ALIKE = """person, people; child, kid, toddler, baby; street, road, roadway; ocean, sea, water; beach, shore, sand;
    mountain, hill, hillside, mountainside; field, grass, pasture; path, trail; airplane, plane, jet, airliner;
    computer, laptop; table, desk; room, living room; ski, skiing; skateboard, skateboarding, skate; board, surfboard;
    board, skateboard; board, snowboard; jump, leap; skateboarder, skater; food, meal; track, railroad; pool, water;
    lake, water; river, water; dog, puppy; cat, kitten; game, match; police, policeman, officer; pan, skillet;
    bookshelf, bookcase, shelf; statue, sculpture; insect, bug; boat, sailboat; blanket, comforter; plant, bush;
    bull, cow; violin, viol, viola; art, artwork; oven, stove"""
_NEAR = [frozenset(" ".join(word.split()) for word in words.split(",")) for words in _ALIKE.split(";")]


def keywords(annotation: Mapping[str, Any], threshold: float = DEFAULT_THRESHOLD) -> list[tuple[str, str]]:
    """The (field, label) pairs whose chance reaches `threshold`, less filler. An uncertain photo has none.

    Of labels that say nearly the same, only the likeliest is kept. The user's own answers all are.
    """
    if annotation["uncertain"]:
        return []
    answered = annotation.get("answered", ())
    own = [(field, scored["label"]) for field in answered for scored in annotation["fields"][field]]
    likely = {
        (field, scored["label"]): scored["probability"]
        for field, labels in annotation["fields"].items()
        for scored in labels
        if field in answered or (scored["probability"] >= threshold and scored["label"] not in _FILLER.get(field, ()))
    }
    said = {label for _, label in likely}
    kept = list(own)
    for field, label in sorted(likely, key=lambda pair: -likely[pair]):
        if not (_is_implied(label, said) or any(_is_near(label, other) for _, other in kept)):
            kept.append((field, label))
    return [pair for pair in likely if pair in kept]


def _is_near(label: str, other: str) -> bool:
    if label == other or other in lexicon.SYNONYMS.get(label, ()):
        return True
    return any(label in group and other in group for group in _NEAR)


def _is_implied(label: str, said: set[str]) -> bool:
    """Whether another label says more: "man" does than "person", and "ice rink" than "rink"."""
    if label == "person" and (said - {"person", "people"}) & lexicon.PEOPLE:
        return True
    return any(other.endswith(f" {label}") for other in said)
