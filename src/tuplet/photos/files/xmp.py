"""Read and edit the properties of an XMP packet, leaving all else in it as it was.

A packet holds any number of descriptions, and each property is an attribute or a child of one of them:

    <rdf:RDF>
     <rdf:Description rdf:about="" xmp:Rating="4">                             a simple value, as an attribute
      <xmp:Label>Red</xmp:Label>                                               a simple value, as an element
      <dc:subject><rdf:Bag><rdf:li>dog</rdf:li></rdf:Bag></dc:subject>         an array, with one item
     </rdf:Description>
    </rdf:RDF>

A *name* has a prefix, as in "dc:subject". A *tag* is the same as lxml spells it, "{http://purl.org/…/}subject".
"""

import copy
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from lxml import etree

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "exifEX": "http://cipa.jp/exif/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpNote": "http://ns.adobe.com/xmp/note/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "tuplet": "http://ns.tuplet.invalid/xmp/1.0/",
}
_EMPTY = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{_NAMESPACES["rdf"]}">
  <rdf:Description rdf:about=""/>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>""".encode()
_NAMES_BY_ARRAY_KIND = {  # any other property that Tuplet writes is one value
    "rdf:Alt": "dc:title dc:description dc:rights tiff:ImageDescription tiff:Copyright exif:UserComment",
    "rdf:Bag": """dc:subject lr:hierarchicalSubject Iptc4xmpCore:SubjectCode photoshop:SupplementalCategories
        tuplet:Added tuplet:Kept tuplet:Deleted tuplet:Begun""",
    "rdf:Seq": """dc:creator digiKam:TagsList tiff:BitsPerSample tiff:YCbCrSubSampling tiff:TransferFunction
        tiff:WhitePoint tiff:PrimaryChromaticities tiff:YCbCrCoefficients tiff:ReferenceBlackWhite
        exif:ComponentsConfiguration exif:ISOSpeedRatings exif:SubjectArea exif:SubjectLocation
        exifEX:LensSpecification""",
}
_ARRAY_KINDS = {name: kind for kind, names in _NAMES_BY_ARRAY_KIND.items() for name in names.split()}
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")  # characters that XML cannot hold
_TRAILER = re.compile(rb"<\?xpacket end=.*|\0+\s*\Z", re.DOTALL)
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_SYNTAX = (f"{{{_NAMESPACES['rdf']}}}", "{adobe:ns:meta/}", "{http://www.w3.org/XML/")  # how tags of no property start

Element: TypeAlias = etree._Element
Value = str | Mapping[str, str]  # a text, or a structure of texts by name
Property = tuple[str, Sequence[Value]]  # a name, and its values
Fact = tuple[str, ...]  # a text, and then the tags of the properties that it stands in, from the inside out


class NotXmpError(ValueError):
    """Some bytes cannot be read as an XMP packet. The message says why."""


class Packet:
    """An XMP packet, parsed from `content`. Blank content gives a packet with no properties."""

    def __init__(self, content: bytes = b"") -> None:
        content = _without_final_null(content)
        if not content.strip():
            content = _EMPTY
        try:
            root = etree.fromstring(content, etree.XMLParser(resolve_entities=False, no_network=True))
        except etree.XMLSyntaxError as error:
            raise NotXmpError(f"it is not well-formed XML ({error.msg})") from error
        self._has_declaration = b"<?xml" in content[:8]
        self._tree = root.getroottree()
        self._rdf = _rdf_element(self._tree)

    @classmethod
    def embedded(cls, content: bytes) -> "Packet":
        """Parse a packet from inside a photo, where padding or leftovers may follow it."""
        return cls(_TRAILER.sub(b"", content).lstrip())

    def copy(self) -> "Packet":
        """A packet with the same properties, which can be edited apart from this one."""
        other = copy.copy(self)
        other._tree = copy.deepcopy(self._tree)
        other._rdf = _rdf_element(other._tree)
        return other

    def __bytes__(self) -> bytes:
        return etree.tostring(self._tree, encoding="UTF-8", xml_declaration=self._has_declaration) + b"\n"

    def __repr__(self) -> str:
        names = sorted(etree.QName(tag).localname for tag in self._property_tags())
        return f"<Packet: {', '.join(names) or 'empty'}>"

    def __contains__(self, name: str) -> bool:
        tag = _tag(name)
        return any(tag in node.attrib or node.find(tag) is not None for node in self._descriptions())

    def has_value(self, name: str) -> bool:
        """Whether the property is there, and is more than an empty array."""
        if name in _ARRAY_KINDS:
            return bool(self.values(name))
        return name in self

    def is_empty(self, apart_from: Iterable[str] = ()) -> bool:
        """Whether it has no properties but those named."""
        return self._property_tags() <= set(map(_tag, apart_from))

    def facts(self) -> set[Fact]:
        """All that the packet says. Two spellings of the same metadata have the same facts."""
        facts = set()
        for element in self._rdf.iterdescendants("*"):
            path = [node.tag for node in (element, *element.iterancestors()) if _is_property(node.tag)]
            for tag, text in element.items():
                if _is_property(tag):
                    facts.add((text, tag, *path))
            if _has_text(element.text):
                facts.add((element.text, *path))
        return facts

    def values(self, name: str) -> list[str]:
        """A property's texts: its simple value, or its array's items. Some programs write one item as a value."""
        tag = _tag(name)
        attributes = [description.get(tag) for description in self._descriptions()]
        simple_values = [element.text for element in self._elements(name) if len(element) == 0]
        items = [item.text for item in self._items(name)]
        return [text for text in attributes + simple_values + items if _has_text(text)]

    def english_first(self, name: str) -> list[str]:
        """The English versions of a text in several languages, and then its default version."""
        english = [item.text for item in self._items(name) if item.text and item.get(_LANGUAGE, "").startswith("en")]
        default = self.values(name)[:1]
        return english + default

    def put(self, name: str, values: Sequence[Value]) -> None:
        """Write a property afresh, in the form that its schema gives it."""
        self.remove(name)
        if not isinstance(values[0], str):
            self._put_structure(name, values[0])
            return
        texts = list(map(str, values))
        if name not in _ARRAY_KINDS:
            self._new_property(name).text = _as_xml_text("; ".join(texts))
        elif _ARRAY_KINDS[name] == "rdf:Alt":  # one text for each language
            self.extend(name, ["\n".join(texts)])
            self._items(name)[0].set(_LANGUAGE, "x-default")
        else:
            self.extend(name, texts)

    def extend(self, name: str, values: Iterable[str]) -> None:
        """Add items to an array, which is made if need be."""
        array = self._array(name)
        for value in values:
            _append_item(array, value)
        _indent(array)

    def discard(self, name: str, values: Collection[str]) -> None:
        """Take these items out of an array. If it has none of them, nothing changes."""
        if set(values).isdisjoint(self.values(name)):
            return
        _indent(self._array(name))  # a simple value becomes an item, so that it can be taken out
        for item in self._items(name):
            if item.text in values:
                item.getparent().remove(item)

    def remove(self, name: str) -> None:
        """Take a property out altogether, if it is there."""
        for element in self._elements(name):
            element.getparent().remove(element)
        for description in self._descriptions():
            description.attrib.pop(_tag(name), None)

    def complete(self, other: "Packet") -> None:
        """Copy in each of `other`'s properties that this packet lacks."""
        own_tags = self._property_tags()
        about = self._first_description().get(_tag("rdf:about"), "")
        for description in map(copy.deepcopy, other._descriptions()):
            _strip(description, own_tags)
            if len(description) or description.attrib:
                description.set(_tag("rdf:about"), about)  # must be the same throughout a packet
                description.tail = "\n "
                self._rdf.append(description)

    def _descriptions(self) -> Iterator[Element]:
        return self._rdf.iterchildren("*")

    def _elements(self, name: str) -> list[Element]:
        """The elements of a property. A well-made packet has one at most."""
        return self._rdf.findall(f"*/{name}", _NAMESPACES)

    def _items(self, name: str) -> list[Element]:
        return self._rdf.findall(f"*/{name}/*/rdf:li", _NAMESPACES)

    def _property_tags(self) -> set[str]:
        tags: set[str] = set()
        for description in self._descriptions():
            tags.update(element.tag for element in description.iterchildren("*"))
            tags.update(filter(_is_property, description.attrib))
        return tags

    def _first_description(self) -> Element:
        """The description that new properties go in. It is made if need be."""
        description = self._rdf.find(_tag("rdf:Description"))
        if description is None:
            description = etree.SubElement(self._rdf, _tag("rdf:Description"), {_tag("rdf:about"): ""})
        return description

    def _new_property(self, name: str) -> Element:
        description = self._first_description()
        description.text = description.text or "\n   "
        prefix, _, _ = name.partition(":")
        element = etree.SubElement(description, _tag(name), nsmap={prefix: _NAMESPACES[prefix]})
        element.tail = "\n   "
        return element

    def _put_structure(self, name: str, texts: Mapping[str, str]) -> None:
        structure = self._new_property(name)
        structure.set(_tag("rdf:parseType"), "Resource")
        for part, text in texts.items():
            etree.SubElement(structure, _tag(part)).text = text

    def _array(self, name: str) -> Element:
        """The property's rdf:Bag, rdf:Seq or rdf:Alt. If it has none, one is made, of any simple value that it had."""
        array = self._rdf.find(f"*/{name}/*", _NAMESPACES)
        if array is None:
            simple_values = self.values(name)
            self.remove(name)
            array = etree.SubElement(self._new_property(name), _tag(_ARRAY_KINDS[name]))
            for value in simple_values:
                _append_item(array, value)
        return array


def _tag(name: str) -> str:
    prefix, _, local = name.partition(":")
    return f"{{{_NAMESPACES[prefix]}}}{local}"


def _is_property(tag: str) -> bool:
    """Whether a tag names metadata, and is no part of the syntax round it."""
    return tag.startswith("{") and not tag.startswith(_SYNTAX)


def _has_text(text: str | None) -> bool:
    return bool(text and text.strip())


def _as_xml_text(text: str) -> str:
    return _NOT_XML.sub("", text)


def _without_final_null(content: bytes) -> bytes:
    """Some programs end a packet as C ends a string. In UTF-16 and UTF-32, that byte is part of the last character."""
    is_wide = b"\0" in content[:4]
    if content.endswith(b">\0") and not is_wide:
        return content[:-1]
    return content


def _rdf_element(tree: etree._ElementTree) -> Element:
    rdf = next(tree.iter(_tag("rdf:RDF")), None)
    if rdf is None or tree.docinfo.doctype:
        raise NotXmpError("it is not XMP")
    return rdf


def _append_item(array: Element, text: str) -> None:
    etree.SubElement(array, _tag("rdf:li")).text = _as_xml_text(text)


def _indent(array: Element) -> None:
    """Put each item on a line of its own."""
    etree.indent(array.getparent(), " ", level=3)


def _strip(description: Element, tags: set[str]) -> None:
    """Take these properties out of a description, and the attributes that are no property."""
    for element in list(description):
        if element.tag in tags:
            description.remove(element)
    for tag in list(description.attrib):
        if tag in tags or not _is_property(tag):
            del description.attrib[tag]
