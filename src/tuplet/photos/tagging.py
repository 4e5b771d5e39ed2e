"""Tuplet's own keywords in an XMP packet: put them in, tell them from the user's, and take them out.

A label is written as a word in the plain list, and as "Tuplet|field|label" in each hierarchy. A keyword under that
heading is "ours", and any other is the user's. The plain list cannot show whose a word is, so four arrays do the
bookkeeping:

    tuplet:Added    labels whose plain word Tuplet put there
    tuplet:Kept     labels whose plain word was the user's already
    tuplet:Deleted  labels that the user has deleted
    tuplet:Begun    the keyword lists that Tuplet started, and whether it made the file

Throughout, `packet` is the sidecar's XMP, and `embedded` is the metadata inside the photo, which is only read.
"""

from collections.abc import Collection, Iterable, Sequence

from tuplet.photos.files.keyword_lists import (
    HIERARCHIES,
    KEYWORD_LISTS,
    PLAIN,
    Keyword,
    keywords_in,
    list_values,
    spelling,
    without_separators,
    word_key,
)
from tuplet.photos.files.xmp import Packet
from tuplet.photos.keywords import FieldLabel

HEADING = "Tuplet"
ADDED = "tuplet:Added"
KEPT = "tuplet:Kept"
DELETED = "tuplet:Deleted"
BEGUN = "tuplet:Begun"
BOOKKEEPING = (ADDED, KEPT, DELETED, BEGUN)


def is_tagged(packet: Packet) -> bool:
    """Whether the packet holds anything of Tuplet's."""
    return any(name in packet for name in BOOKKEEPING) or bool(_our_keywords(packet))


def our_labels(packet: Packet) -> list[str]:
    """Tuplet's labels in the packet, each once, as "field=label"."""
    labels = ["=".join(keyword[1:]) for keyword in _our_keywords(packet)]
    return list(dict.fromkeys(map(without_separators, labels)))


def deleted_words(packet: Packet) -> list[str]:
    """Tuplet's words that the user has taken out of any of the three lists, now or earlier."""
    written = _written_words(packet)
    deleted = packet.values(DELETED)
    for name in _lists_that_show_deletions(packet):
        keywords = keywords_in(packet, [name]) if name == PLAIN else _our_keywords(packet, [name])
        present = _keys(_words(keywords))
        deleted += [word for word in written if word_key(word) not in present]
    return _distinct(deleted)


def rejected_words(packet: Packet) -> list[str]:
    """The deleted words that the user found wrong.

    Whoever deletes all of Tuplet's words wants none, and whoever files one under a heading of their own agrees with it.
    """
    deleted = deleted_words(packet)
    if _keys(_written_words(packet)) <= _keys(deleted):
        return []
    under_a_heading = [keyword for keyword in _users_keywords(packet, HIERARCHIES) if len(keyword) > 1]
    filed = _keys(_words(under_a_heading))
    return [word for word in deleted if word_key(word) not in filed]


def retag(packet: Packet, labels: Sequence[FieldLabel], embedded: Packet, answered: Collection[str] = ()) -> None:
    """Replace Tuplet's labels with these, less any that the user has deleted. One in an `answered` field stands."""
    confirmed = _keys(label for field, label in labels if field in answered)
    deleted = [word for word in deleted_words(packet) if word_key(word) not in confirmed]
    deleted_keys = _keys(deleted)
    labels = [(field, label) for field, label in labels if word_key(label) not in deleted_keys]

    in_photo = _users_keywords(embedded)
    begun = packet.values(BEGUN)
    _take_out_words(packet, in_photo)
    if labels:
        begun += _begin_missing_lists(packet, in_photo)
    added, kept = _put_in_labels(packet, labels)

    bookkeeping = {ADDED: added, KEPT: kept, DELETED: deleted, BEGUN: _distinct(begun)}
    for name, values in bookkeeping.items():
        packet.remove(name)
        if values:
            packet.extend(name, values)


def untag(packet: Packet, embedded: Packet) -> None:
    """Take out all that Tuplet wrote."""
    in_photo = _users_keywords(embedded)
    _take_out_words(packet, in_photo)
    _take_out_begun_lists(packet, in_photo)
    for name in BOOKKEEPING:
        packet.remove(name)


def take_out_heading(packet: Packet) -> None:
    """Take all that is under Tuplet's heading out of the hierarchies."""
    for name, separator in HIERARCHIES.items():
        packet.discard(name, [separator.join(keyword) for keyword in _our_keywords(packet, [name])])


def _written_words(packet: Packet) -> list[str]:
    """The words that Tuplet last wrote, as far as the bookkeeping or the heading still shows them."""
    return packet.values(ADDED) + packet.values(KEPT) + _words(_our_keywords(packet))


def _lists_that_show_deletions(packet: Packet) -> list[str]:
    """The keyword lists in which a word of Tuplet's can be missing only because the user deleted it.

    A list that is missing altogether went with its last word, or else was dropped by a program that does not use it.
    Every program uses the plain list. A hierarchy is taken to have gone with its last word only if Tuplet wrote one.
    """
    word_count = len(packet.values(ADDED) + packet.values(KEPT))
    if word_count == 1:
        return list(KEYWORD_LISTS)
    return [name for name in KEYWORD_LISTS if name in packet or (name == PLAIN and word_count > 0)]


def _begin_missing_lists(packet: Packet, in_photo: list[Keyword]) -> list[str]:
    """Start the lists that the packet lacks, and name them. Each will mask the others, so it gets their keywords."""
    keywords = _users_keywords(packet) + in_photo
    keywords.sort(key=len, reverse=True)  # those under a heading first
    missing = [name for name in KEYWORD_LISTS if name not in packet]
    for name in missing:
        packet.extend(name, list_values(keywords, name))
    return missing


def _put_in_labels(packet: Packet, labels: Sequence[FieldLabel]) -> tuple[list[str], list[str]]:
    """Add the labels to the three lists. Return the words that are new to the plain list, and those that it had."""
    if not labels:
        return [], []
    present = _keys(packet.values(PLAIN))
    words = _distinct(label for _, label in labels)
    added = [word for word in words if word_key(word) not in present]
    kept = [word for word in words if word_key(word) in present]
    packet.extend(PLAIN, added)
    for name in HIERARCHIES:
        packet.extend(name, [spelling((HEADING, field, label), name) for field, label in labels])
    return added, kept


def _take_out_words(packet: Packet, in_photo: list[Keyword]) -> None:
    """Take Tuplet's keywords out of the three lists."""
    words = _our_plain_words(packet)
    take_out_heading(packet)
    # A word of Tuplet's that the user has since filed, or put in the photo, is now theirs.
    adopted = _keys(_words(keywords_in(packet, HIERARCHIES) + in_photo))
    packet.discard(PLAIN, [word for word in words if word_key(word) not in adopted])


def _our_plain_words(packet: Packet) -> list[str]:
    """The words that are in the plain list only because of Tuplet."""
    ours = _our_keywords(packet)
    plain = packet.values(PLAIN)
    words = packet.values(ADDED)
    if not words:  # some programs drop the array when they save, and then the heading shows whose a word is
        labels = set(map(without_separators, _words(ours)))
        kept = _keys(packet.values(KEPT))
        words = [word for word in plain if without_separators(word) in labels and word_key(word) not in kept]
    if HEADING in plain:  # darktable copies each level of a hierarchy to the plain list
        for keyword in ours:
            words += keyword[:-1]
    return words


def _take_out_begun_lists(packet: Packet, in_photo: list[Keyword]) -> None:
    """Remove each list that Tuplet started, if it holds only copies of keywords that the user has elsewhere."""
    begun = [name for name in KEYWORD_LISTS if name in packet.values(BEGUN)]
    other_lists = [name for name in KEYWORD_LISTS if name not in begun]
    elsewhere = set()
    for keyword in _users_keywords(packet, other_lists) + in_photo:
        elsewhere |= _keys(spelling(keyword, name) for name in KEYWORD_LISTS)
    for name in begun:
        if _keys(packet.values(name)) <= elsewhere:
            packet.remove(name)


def _our_keywords(packet: Packet, names: Iterable[str] = tuple(HIERARCHIES)) -> list[Keyword]:
    return [keyword for keyword in keywords_in(packet, names) if _is_ours(keyword)]


def _users_keywords(packet: Packet, names: Iterable[str] = KEYWORD_LISTS) -> list[Keyword]:
    return [keyword for keyword in keywords_in(packet, names) if not _is_ours(keyword)]


def _is_ours(keyword: Keyword) -> bool:
    return len(keyword) > 1 and keyword[0] == HEADING


def _words(keywords: Iterable[Keyword]) -> list[str]:
    """The keywords without their headings."""
    return [keyword[-1] for keyword in keywords]


def _keys(words: Iterable[str]) -> set[str]:
    return set(map(word_key, words))


def _distinct(words: Iterable[str]) -> list[str]:
    """The first spelling of each word."""
    first: dict[str, str] = {}
    for word in words:
        first.setdefault(word_key(word), word)
    return list(first.values())
