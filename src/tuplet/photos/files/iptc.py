"""IPTC's fields, as the XMP properties that the IPTC Core standard gives them.

An IPTC block is a row of data sets, each known by two numbers: (2, 25) is a keyword. A data set may be repeated.
"""

import re
import struct
from collections import defaultdict

from tuplet.photos.files.texts import TextDecoder

KEYWORDS_PLACE = "its IPTC keywords"  # as `TextDecoder.failed` names them

_IPTC_RESOURCE = 0x0404  # its id among Photoshop's resources
_CHARACTER_SET = (1, 90)
_ENCODINGS = {b"A": "latin-1", b"B": "iso8859-2", b"F": "iso8859-7", b"H": "iso8859-8", b"L": "iso8859-5"}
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
_TIMESTAMPS = {(55, 60): "photoshop:DateCreated", (62, 63): "xmp:CreateDate"}  # by the data sets of a date and a time

_RESOURCE_HEADER = struct.Struct(">4xHB")  # "8BIM", the resource's id, and the length of its name
_DATA_SET_HEADER = struct.Struct(">xBBH")  # 0x1C, the record's number, the data set's number, and the length
_LONG_LENGTH = 0x8000  # with this bit set, the length is that of the real length, which follows
_DATE = re.compile(r"(?!0000)(\d{4})\D?(\d\d)\D?(\d\d)")
_TIME = re.compile(r"(\d\d):?(\d\d):?(\d\d)(?:([-+]\d\d):?(\d\d))?")


def within_resources(resources: bytes) -> bytes:
    """The IPTC block among Photoshop's image resources, or no bytes if there is none.

    A resource is a signature, an id, a name, a length of four bytes and the content. The name, with the byte that gives
    its length, is padded to an even size, and so is the content.
    """
    offset = 0
    while offset + 12 <= len(resources):  # the size of an empty resource
        resource_id, name_length = _RESOURCE_HEADER.unpack_from(resources, offset)
        length_start = offset + 6 + _even(1 + name_length)
        content_start = length_start + 4
        length = int.from_bytes(resources[length_start:content_start])
        if resource_id == _IPTC_RESOURCE:
            return resources[content_start : content_start + length]
        offset = content_start + _even(length)
    return b""


def properties(block: bytes, decode: TextDecoder) -> dict[str, list[str]]:
    """The values of each XMP property, some of which may be blank. A damaged block raises ValueError."""
    data_sets = _data_sets(block)
    encoding = _marked_encoding(b"".join(data_sets[_CHARACTER_SET]))
    values = {}
    for number, name in _TEXTS.items():
        place = KEYWORDS_PLACE if name == "dc:subject" else "its IPTC fields"
        values[name] = [decode(content.strip(b"\0"), place, encoding) for content in data_sets[2, number]]
    for (date_number, time_number), name in _TIMESTAMPS.items():
        date = _first_text(data_sets[2, date_number])
        time = _first_text(data_sets[2, time_number])
        values[name] = [_timestamp(date, time)]
    return values


def _even(size: int) -> int:
    return size + size % 2


def _data_sets(block: bytes) -> defaultdict[tuple[int, int], list[bytes]]:
    """The contents of each data set, by its record's number and its own."""
    data_sets = defaultdict(list)
    offset = 0
    while block.startswith(b"\x1c", offset) and offset + _DATA_SET_HEADER.size <= len(block):
        record, number, length = _DATA_SET_HEADER.unpack_from(block, offset)
        offset += _DATA_SET_HEADER.size
        if length & _LONG_LENGTH:
            length_size = length - _LONG_LENGTH
            length = int.from_bytes(block[offset : offset + length_size])
            offset += length_size
        data_sets[record, number].append(block[offset : offset + length])
        offset += length
    is_cut_short = offset > len(block)
    has_more_data_sets = b"\x1c\x02" in block[offset:]
    if is_cut_short or has_more_data_sets:
        raise ValueError("its IPTC record is damaged")
    return data_sets


def _marked_encoding(character_set: bytes) -> str | None:
    """The encoding that an ISO 2022 escape sequence names. UTF-8 is not listed, since it is always tried first."""
    escape = re.search(rb"\x1b[-./](.)", character_set)
    return _ENCODINGS.get(escape[1]) if escape else None


def _first_text(contents: list[bytes]) -> str:
    return contents[0].decode("latin-1") if contents else ""


def _timestamp(date: str, time: str) -> str:
    """XMP's form of 20250403 and 140500+0200. An unknown month or day is 00 in IPTC, and is left out in XMP."""
    date_match = _DATE.match(date)
    if not date_match:
        return ""
    year, month, day = date_match.groups()
    if month == "00":
        return year
    if day == "00":
        return f"{year}-{month}"
    time_match = _TIME.match(time)
    if not time_match:
        return f"{year}-{month}-{day}"
    hours, minutes, seconds, zone_hours, zone_minutes = time_match.groups()
    zone = f"{zone_hours}:{zone_minutes}" if zone_hours else ""
    return f"{year}-{month}-{day}T{hours}:{minutes}:{seconds}{zone}"
