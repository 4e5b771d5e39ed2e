"""The three properties in which photo managers keep keywords. Each program reads one, and lets it mask the others."""

from collections.abc import Iterable

from tuplet.photos.files.xmp import Packet

PLAIN = "dc:subject"
HIERARCHIES = {"lr:hierarchicalSubject": "|", "digiKam:TagsList": "/"}  # each with the mark between its levels
PROPERTIES = (PLAIN, *HIERARCHIES)

Keyword = tuple[str, ...]  # its headings, and then itself


def unmarked(word: str) -> str:
    """Equal for a word as each of the properties spells it."""
    return word.replace("/", "-").replace("|", "-")


def word_key(word: str) -> str:
    return unmarked(word).casefold()


def keywords_in(packet: Packet, names: Iterable[str] = PROPERTIES) -> list[Keyword]:
    found: list[Keyword] = []
    for name in names:
        values = packet.values(name)
        found += [tuple(value.split(HIERARCHIES[name])) if name in HIERARCHIES else (value,) for value in values]
    return found


def spelt(keyword: Keyword, name: str) -> str:
    """As the property `name` holds it. No hierarchy can escape its mark, so within a word that is written as "-"."""
    if name == PLAIN:
        return keyword[-1]
    mark = HIERARCHIES[name]
    return mark.join(part.replace(mark, "-") for part in keyword)


def as_list(keywords: list[Keyword], name: str) -> list[str]:
    """The keywords as one property holds them, once each. A hierarchy does not repeat a word that is filed in it."""
    filed = {part for keyword in keywords if len(keyword) > 1 for part in keyword}
    values: dict[Keyword, str] = {}
    for keyword in keywords:
        levels = keyword[-1:] if name == PLAIN else keyword
        if name == PLAIN or len(keyword) > 1 or keyword[0] not in filed:
            values.setdefault(tuple(map(unmarked, levels)), spelt(keyword, name))
    return list(values.values())


def add_keywords(packet: Packet, keywords: list[Keyword]) -> None:
    """Add them to the plain list, and to each hierarchy that the packet has."""
    for name in PROPERTIES:
        if name == PLAIN or name in packet:
            held = keywords_in(packet, [name])
            known = as_list(held, name)
            if new := [value for value in as_list(held + keywords, name) if value not in known]:
                packet.extend(name, new)
