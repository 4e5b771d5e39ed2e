"""IPTC's fields, as the XMP properties that the IPTC Core standard gives them."""

import re
import struct
from collections import defaultdict

from tuplet.photos.files.texts import TextDecoder

KEYWORDS = "its IPTC keywords"

_RESOURCE = 0x0404  # among Photoshop's
_CHARACTER_SET = (1, 90)
_MARKS = {b"A": "latin-1", b"B": "iso8859-2", b"F": "iso8859-7", b"H": "iso8859-8", b"L": "iso8859-5"}  # of ISO 2022
_TEXTS = {  # by data set, in record 2
    4: "Iptc4xmpCore:IntellectualGenre",
    5: "dc:title",
    10: "photoshop:Urgency",
    12: "Iptc4xmpCore:SubjectCode",
    15: "photoshop:Category",
    20: "photoshop:SupplementalCategories",
    25: "dc:subject",
    40: "photoshop:Instructions",
    80: "dc:creator",
    85: "photoshop:AuthorsPosition",
    90: "photoshop:City",
    92: "Iptc4xmpCore:Location",
    95: "photoshop:State",
    100: "Iptc4xmpCore:CountryCode",
    101: "photoshop:Country",
    103: "photoshop:TransmissionReference",
    105: "photoshop:Headline",
    110: "photoshop:Credit",
    115: "photoshop:Source",
    116: "dc:rights",
    120: "dc:description",
    122: "photoshop:CaptionWriter",
}
_MOMENTS = {(55, 60): "photoshop:DateCreated", (62, 63): "xmp:CreateDate"}  # a date, and a time


def within_resources(resources: bytes) -> bytes:
    """The IPTC record among Photoshop's image resources."""
    place = 0
    while len(resources) >= place + 12:
        number, name_length = struct.unpack_from(">4xHB", resources, place)
        place += 6 + (name_length + 2) // 2 * 2
        length = int.from_bytes(resources[place : place + 4])
        if number == _RESOURCE:
            return resources[place + 4 : place + 4 + length]
        place += 4 + length + length % 2
    return b""


def properties(record: bytes, decode: TextDecoder) -> dict[str, list[str]]:
    """Each XMP property's values. A damaged record raises ValueError."""
    data_sets = _data_sets(record)
    mark = re.search(rb"\x1b[-./](.)", b"".join(data_sets[_CHARACTER_SET]))
    marked = _MARKS.get(mark[1]) if mark else None
    found = {}
    for number, name in _TEXTS.items():
        place = KEYWORDS if name == "dc:subject" else "its IPTC fields"
        found[name] = [text for value in data_sets[2, number] if (text := decode(value.strip(b"\0"), place, marked))]
    for numbers, name in _MOMENTS.items():
        day, time = (b"".join(data_sets[2, number][:1]).decode("latin-1") for number in numbers)
        found[name] = _moment(day, time)
    return found


def _data_sets(record: bytes) -> dict[tuple[int, int], list[bytes]]:
    found = defaultdict(list)
    place = 0
    while record[place : place + 1] == b"\x1c" and len(record) >= place + 5:
        part, number, length = struct.unpack_from(">xBBH", record, place)
        place += 5
        if length & 0x8000:  # the length of the length
            start, place = place, place + (length & 0x7FFF)
            length = int.from_bytes(record[start:place])
        found[part, number].append(record[place : place + length])
        place += length
    if place > len(record) or b"\x1c\x02" in record[place:]:
        raise ValueError("its IPTC record is damaged")
    return found


def _moment(day: str, time: str) -> list[str]:
    """XMP's form of 20250403 and 140500+0200. An unknown month or day is 00 in one, and left out of the other."""
    if not (date := re.match(r"(?!0000)(\d{4})\D?(\d\d)\D?(\d\d)", day)):
        return []
    text = re.sub(r"-00.*", "", "-".join(date.groups()))
    clock = re.match(r"(\d\d):?(\d\d):?(\d\d)(?:([-+]\d\d):?(\d\d))?", time)
    if clock and len(text) == len("2025-04-03"):
        text += "T{}:{}:{}".format(*clock.groups())
        text += f"{clock[4]}:{clock[5]}" if clock[4] else ""
    return [text]
