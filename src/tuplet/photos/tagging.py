"""Tuplet's own keywords in an XMP packet: put them in, tell them from the user's, and take them out.

A label is a word in the plain list, and "Tuplet|field|label" in each hierarchy. Four arrays remember the rest:

    tuplet:Added    labels whose plain word Tuplet put there
    tuplet:Kept     labels whose plain word was the user's already
    tuplet:Deleted  labels that the user has deleted
    tuplet:Begun    the keyword properties that Tuplet started, and whether it made the file
"""

from collections.abc import Collection, Sequence

from tuplet.photos.files.keyword_lists import (
    HIERARCHIES,
    PLAIN,
    PROPERTIES,
    Keyword,
    as_list,
    keywords_in,
    spelt,
    unmarked,
    word_key,
)
from tuplet.photos.files.xmp import Packet

HEADING = "Tuplet"
ADDED, KEPT, DELETED, BEGUN = "tuplet:Added", "tuplet:Kept", "tuplet:Deleted", "tuplet:Begun"
RECORDS = (ADDED, KEPT, DELETED, BEGUN)

Label = tuple[str, str]  # a field, and one of its labels


def is_tagged(packet: Packet) -> bool:
    return any(name in packet for name in RECORDS) or bool(_ours(packet))


def our_labels(packet: Packet) -> list[str]:
    """Each as "field=label"."""
    return list(dict.fromkeys(unmarked("=".join(keyword[1:])) for keyword in _ours(packet)))


def their_keywords(packet: Packet, names: Sequence[str] = PROPERTIES) -> list[Keyword]:
    """Those that are not under Tuplet's heading."""
    return [keyword for keyword in keywords_in(packet, names) if not _is_ours(keyword)]


def deleted_words(packet: Packet) -> list[str]:
    """Tuplet's words that the user has taken out of any of the three properties, now or earlier."""
    recorded = packet.values(ADDED) + packet.values(KEPT)
    given = recorded + [keyword[-1] for keyword in _ours(packet)]
    deleted = packet.values(DELETED)
    for name in PROPERTIES:
        # A hierarchy that is missing went with its last word, or else was dropped by a program that does not use it.
        if name in packet or (recorded and name == PLAIN) or len(recorded) == 1:
            keywords = keywords_in(packet, [name]) if name == PLAIN else _ours(packet, [name])
            present = {word_key(keyword[-1]) for keyword in keywords}
            deleted += [word for word in given if word_key(word) not in present]
    return _distinct(deleted)


def rejected_words(packet: Packet) -> list[str]:
    """The deleted words that the user found wrong.

    Whoever deletes all of Tuplet's words wants none, and whoever files one under a heading of their own agrees with it.
    """
    deleted = deleted_words(packet)
    given = packet.values(ADDED) + packet.values(KEPT) + [keyword[-1] for keyword in _ours(packet)]
    if set(map(word_key, given)) <= set(map(word_key, deleted)):
        return []
    filed = {word_key(keyword[-1]) for keyword in their_keywords(packet, list(HIERARCHIES)) if len(keyword) > 1}
    return [word for word in deleted if word_key(word) not in filed]


def untag(packet: Packet, in_photo: list[Keyword]) -> None:
    """Take out all that Tuplet wrote. `in_photo` are the user's keywords inside the photo."""
    begun = [name for name in PROPERTIES if name in packet.values(BEGUN)]
    _take_out_words(packet, in_photo)
    elsewhere = their_keywords(packet, [name for name in PROPERTIES if name not in begun]) + in_photo
    copied = {word_key(spelt(keyword, name)) for keyword in elsewhere for name in PROPERTIES}
    for name in begun:
        if all(word_key(value) in copied for value in packet.values(name)):
            packet.remove(name)
    for name in RECORDS:
        packet.remove(name)


def retag(packet: Packet, labels: Sequence[Label], in_photo: list[Keyword], answered: Collection[str] = ()) -> None:
    """Replace Tuplet's labels with these, less any that the user has deleted. One in an `answered` field stands."""
    wanted = {word_key(label) for field, label in labels if field in answered}
    deleted = [word for word in deleted_words(packet) if word_key(word) not in wanted]
    begun = packet.values(BEGUN)
    refused = set(map(word_key, deleted))
    labels = [(field, label) for field, label in labels if word_key(label) not in refused]
    _take_out_words(packet, in_photo)

    theirs = sorted(their_keywords(packet) + in_photo, key=len, reverse=True)  # the filed ones first
    for name in PROPERTIES:
        if labels and name not in packet:  # it will mask the others, so it starts with all their keywords
            packet.extend(name, as_list(theirs, name))
            begun.append(name)

    held = set(map(word_key, packet.values(PLAIN)))
    words = _distinct([label for _, label in labels])
    added = [word for word in words if word_key(word) not in held]
    kept = [word for word in words if word_key(word) in held]
    for name in PROPERTIES if labels else ():
        packet.extend(name, added if name == PLAIN else [spelt((HEADING, *label), name) for label in labels])
    for name, values in ((ADDED, added), (KEPT, kept), (DELETED, deleted), (BEGUN, _distinct(begun))):
        packet.remove(name)
        if values:
            packet.extend(name, values)


def take_out_heading(packet: Packet) -> None:
    for name in HIERARCHIES:
        packet.discard(name, [HIERARCHIES[name].join(keyword) for keyword in _ours(packet, [name])])


def _take_out_words(packet: Packet, in_photo: list[Keyword]) -> None:
    ours = _ours(packet)
    plain = packet.values(PLAIN)
    words = packet.values(ADDED)
    if not words:  # some programs drop the array when they save, and then the heading shows whose a word is
        labels = {unmarked(keyword[-1]) for keyword in ours}
        kept = set(map(word_key, packet.values(KEPT)))
        words = [word for word in plain if unmarked(word) in labels and word_key(word) not in kept]
    if HEADING in plain:  # darktable copies each level of a hierarchy to the plain list
        words += [heading for keyword in ours for heading in keyword[:-1]]
    take_out_heading(packet)
    # A word of Tuplet's that the user has since filed, or put in the photo, is now theirs.
    theirs = {word_key(keyword[-1]) for keyword in keywords_in(packet, HIERARCHIES) + in_photo}
    packet.discard(PLAIN, [word for word in words if word_key(word) not in theirs])


def _is_ours(keyword: Keyword) -> bool:
    return len(keyword) > 1 and keyword[0] == HEADING


def _ours(packet: Packet, names: Sequence[str] = tuple(HIERARCHIES)) -> list[Keyword]:
    return [keyword for keyword in keywords_in(packet, names) if _is_ours(keyword)]


def _distinct(words: list[str]) -> list[str]:
    first: dict[str, str] = {}
    for word in words:
        first.setdefault(word_key(word), word)
    return list(first.values())
