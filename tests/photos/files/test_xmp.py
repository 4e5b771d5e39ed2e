"""Editing an XMP packet in memory."""

import pytest

from tuplet.photos.files.xmp import NotXmpError, Packet


def described(description):
    return f"""<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
        xmlns:dc="http://purl.org/dc/elements/1.1/">{description}</rdf:RDF>""".encode()


@pytest.mark.parametrize(
    "description",
    [
        '<rdf:Description dc:subject="dog"/>',
        "<rdf:Description><dc:subject>dog</dc:subject></rdf:Description>",
        "<rdf:Description><dc:subject><rdf:Bag><rdf:li>dog</rdf:li></rdf:Bag></dc:subject></rdf:Description>",
    ],
    ids=["attribute", "simple value", "array"],
)
def test_every_spelling_of_one_keyword_is_read_and_edited_alike(description):
    packet = Packet(described(description))
    assert packet.facts() == {("dog", "{http://purl.org/dc/elements/1.1/}subject")}
    extended = packet.copy()
    extended.extend("dc:subject", ["cat"])
    assert Packet(bytes(extended)).values("dc:subject") == ["dog", "cat"]
    packet.discard("dc:subject", ["dog"])
    assert packet.values("dc:subject") == []


def test_completing_adds_only_what_is_missing():
    packet, other = Packet(), Packet()
    packet.put("xmp:Rating", ["4"])
    other.put("xmp:Rating", ["1"])
    other.put("dc:title", ["A heron"])
    packet.complete(other)
    assert packet.values("xmp:Rating") == ["4"]
    assert packet.values("dc:title") == ["A heron"]
    assert repr(packet) == "<Packet: Rating, title>"


@pytest.mark.parametrize("content", [b"<html/>", b"<rdf:RDF", b"<!DOCTYPE a>" + described("")])
def test_what_is_not_xmp_is_refused(content):
    with pytest.raises(NotXmpError):
        Packet(content)
