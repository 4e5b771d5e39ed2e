"""IPTC blocks, built byte by byte."""

import pytest

from tuplet.photos.files import iptc
from tuplet.photos.files.texts import TextDecoder


def data_set(number, content, record=2):
    return bytes([0x1C, record, number]) + len(content).to_bytes(2) + content


@pytest.mark.parametrize(
    ("date", "time", "expected"),
    [
        (b"20250403", b"140500+0200", "2025-04-03T14:05:00+02:00"),
        (b"2025-04-03", b"14:05:00", "2025-04-03T14:05:00"),
        (b"20250403", b"", "2025-04-03"),
        (b"20250400", b"140500", "2025-04"),
        (b"20250000", b"140500", "2025"),
        (b"00000000", b"140500", ""),
    ],
)
def test_a_date_keeps_only_what_is_known(date, time, expected):
    properties = iptc.properties(data_set(55, date) + data_set(60, time), TextDecoder())
    assert properties["photoshop:DateCreated"] == [expected]


def test_a_marked_encoding_is_obeyed():
    block = data_set(90, b"\x1b-L", record=1) + data_set(25, "жук".encode("iso8859-5"))
    assert iptc.properties(block, TextDecoder())["dc:subject"] == ["жук"]


def test_a_long_data_set_gives_the_length_of_its_length():
    caption = "word" * 10_000
    block = b"\x1c\x02\x78\x80\x04" + len(caption).to_bytes(4) + caption.encode()
    assert iptc.properties(block, TextDecoder())["dc:description"] == [caption]
    with pytest.raises(ValueError, match="damaged"):
        iptc.properties(block[:-1], TextDecoder())


def test_the_block_is_found_after_a_resource_with_padding():
    other = b"8BIM\x03\xed" + b"\x02ab\0" + (3).to_bytes(4) + b"xyz\0"
    block = data_set(25, b"dog")
    resource = b"8BIM\x04\x04" + b"\0\0" + len(block).to_bytes(4) + block
    assert iptc.within_resources(other + resource) == block
    assert iptc.within_resources(other) == b""
