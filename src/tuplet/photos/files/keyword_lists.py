"""The three properties in which photo managers keep keywords. Each program reads one, and lets it mask the others.

One is a plain list of words, such as "Rex". The other two are hierarchies, of paths such as "Pets|Dogs|Rex".
"""

from collections.abc import Iterable

from tuplet.photos.files.xmp import Packet

PLAIN = "dc:subject"
HIERARCHIES = {"lr:hierarchicalSubject": "|", "digiKam:TagsList": "/"}  # each with the separator of its levels
KEYWORD_LISTS = (PLAIN, *HIERARCHIES)

Keyword = tuple[str, ...]  # its headings, if any, and then its word: ("Pets", "Dogs", "Rex")


def without_separators(word: str) -> str:
    """The word with "-" for each separator, which is the same whichever list it was read from."""
    return word.replace("/", "-").replace("|", "-")


def word_key(word: str) -> str:
    """Two words count as the same keyword if their keys are equal."""
    return without_separators(word).casefold()


def keywords_in(packet: Packet, names: Iterable[str] = KEYWORD_LISTS) -> list[Keyword]:
    """The keywords in the lists of these names, with any repeats."""
    keywords: list[Keyword] = []
    for name in names:
        if name == PLAIN:
            keywords += [(word,) for word in packet.values(name)]
        else:
            keywords += [tuple(path.split(HIERARCHIES[name])) for path in packet.values(name)]
    return keywords


def spelling(keyword: Keyword, name: str) -> str:
    """The keyword as the list `name` holds it. No hierarchy can escape its separator, so within a word that is "-"."""
    if name == PLAIN:
        return keyword[-1]
    separator = HIERARCHIES[name]
    return separator.join(level.replace(separator, "-") for level in keyword)


def list_values(keywords: list[Keyword], name: str) -> list[str]:
    """The keywords as the list `name` holds them, once each."""
    keywords = _without_headings(keywords) if name == PLAIN else _without_loose_repeats(keywords)
    values: dict[Keyword, str] = {}
    for keyword in keywords:
        key = tuple(map(without_separators, keyword))
        values.setdefault(key, spelling(keyword, name))
    return list(values.values())


def add_keywords(packet: Packet, keywords: list[Keyword]) -> None:
    """Add the keywords to the plain list, and to each hierarchy that the packet has."""
    hierarchies = [name for name in HIERARCHIES if name in packet]
    for name in (PLAIN, *hierarchies):
        old_keywords = keywords_in(packet, [name])
        old_values = list_values(old_keywords, name)
        new_values = [value for value in list_values(old_keywords + keywords, name) if value not in old_values]
        if new_values:
            packet.extend(name, new_values)


def _without_headings(keywords: list[Keyword]) -> list[Keyword]:
    return [keyword[-1:] for keyword in keywords]


def _without_loose_repeats(keywords: list[Keyword]) -> list[Keyword]:
    """A hierarchy that has "Pets|Rex" needs neither "Pets" nor "Rex" on its own."""
    filed: set[str] = set()
    for keyword in keywords:
        if len(keyword) > 1:
            filed.update(keyword)
    return [keyword for keyword in keywords if len(keyword) > 1 or keyword[0] not in filed]
