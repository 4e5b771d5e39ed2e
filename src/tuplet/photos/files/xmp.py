"""Read and edit the properties of an XMP packet, leaving all else in it as it was."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any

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
_ARRAY_NAMES = {  # any other property that Tuplet writes is one value
    "rdf:Alt": "dc:title dc:description dc:rights tiff:ImageDescription tiff:Copyright exif:UserComment",
    "rdf:Bag": """dc:subject lr:hierarchicalSubject Iptc4xmpCore:SubjectCode photoshop:SupplementalCategories
        tuplet:Added tuplet:Kept tuplet:Deleted tuplet:Begun""",
    "rdf:Seq": """dc:creator digiKam:TagsList tiff:BitsPerSample tiff:YCbCrSubSampling tiff:TransferFunction
        tiff:WhitePoint tiff:PrimaryChromaticities tiff:YCbCrCoefficients tiff:ReferenceBlackWhite
        exif:ComponentsConfiguration exif:ISOSpeedRatings exif:SubjectArea exif:SubjectLocation
        exifEX:LensSpecification""",
}
_ARRAYS = {name: kind for kind, names in _ARRAY_NAMES.items() for name in names.split()}
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_TRAILER = re.compile(rb"<\?xpacket end=.*|\0+\s*\Z", re.DOTALL)
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"

Value = str | Mapping[str, str]  # a text, or a structure of them by name


class NotXmpError(ValueError):
    """The message says why."""


def _tag(name: str) -> str:
    prefix, _, local = name.partition(":")
    return f"{{{_NAMESPACES[prefix]}}}{local}"


class Packet:
    """Properties are named as in "dc:subject". One may stand in any top-level rdf:Description."""

    def __init__(self, content: bytes = b"") -> None:
        content = content.removesuffix(b"\0") if content.endswith(b">\0") and b"\0" not in content[:4] else content
        content = content if content.strip() else _EMPTY
        try:
            root = etree.fromstring(content, etree.XMLParser(resolve_entities=False, no_network=True))
        except etree.XMLSyntaxError as error:
            raise NotXmpError(f"it is not well-formed XML ({error.msg})") from error
        self._tree, self._declared = root.getroottree(), b"<?xml" in content[:8]
        self._rdf: Any = next(root.iter(_tag("rdf:RDF")), None)
        if self._rdf is None or self._tree.docinfo.doctype:
            raise NotXmpError("it is not XMP")

    @classmethod
    def embedded(cls, content: bytes) -> "Packet":
        """From inside a photo, where padding or leftovers may follow it."""
        return cls(_TRAILER.sub(b"", content).lstrip())

    def __bytes__(self) -> bytes:
        return etree.tostring(self._tree, encoding="UTF-8", xml_declaration=self._declared) + b"\n"

    def __contains__(self, name: str) -> bool:
        return any(node.find(_tag(name)) is not None or _tag(name) in node.attrib for node in self._rdf)

    def is_empty(self, apart_from: Iterable[str] = ()) -> bool:
        return not self._tags() - set(map(_tag, apart_from))

    def holds(self, name: str) -> bool:
        """Whether the property is there, and is more than an empty array."""
        return bool(self.values(name)) if name in _ARRAYS else name in self

    def facts(self) -> set[tuple[str, ...]]:
        """Every value, under the names that lead to it. Two spellings of the same metadata have the same facts."""
        found = set()
        for element in self._rdf.iterdescendants("*"):
            path = [node.tag for node in (element, *element.iterancestors()) if _is_property(node.tag)]
            found |= {(value, name, *path) for name, value in element.items() if _is_property(name)}
            if (element.text or "").strip():
                found.add((element.text, *path))
        return found

    def values(self, name: str) -> list[str]:
        """An array's items. A simple value, which some programs write for an array of one, counts as such."""
        simple = [node.get(_tag(name)) for node in self._rdf]
        simple += [element.text for element in self._properties(name) if not len(element)]
        return [text for text in [*simple, *(item.text for item in self._items(name))] if text and text.strip()]

    def english_first(self, name: str) -> list[str]:
        """A text in English if there is a choice, and then in the default language, which comes first."""
        english = [item.text for item in self._items(name) if item.get(_LANGUAGE, "")[:2] == "en" and item.text]
        return english + self.values(name)[:1]

    def put(self, name: str, values: Sequence[Value]) -> None:
        """Write a property afresh, in the form that its schema gives it."""
        self.remove(name)
        first = values[0]
        if not isinstance(first, str):
            structure = self._new_property(name)
            structure.set(_tag("rdf:parseType"), "Resource")
            for part, text in first.items():
                etree.SubElement(structure, _tag(part)).text = text
        elif name not in _ARRAYS:
            self._new_property(name).text = _NOT_XML.sub("", "; ".join(map(str, values)))
        elif _ARRAYS[name] == "rdf:Alt":
            self.extend(name, ["\n".join(map(str, values))])
            self._items(name)[0].set(_LANGUAGE, "x-default")
        else:
            self.extend(name, map(str, values))

    def complete(self, other: "Packet") -> None:
        """Copy in each of `other`'s properties that this packet lacks."""
        held = self._tags()
        subject = self._description().get(_tag("rdf:about"), "")
        for node in map(deepcopy, other._rdf.iterchildren("*")):
            for element in [element for element in node if element.tag in held]:
                node.remove(element)
            for name in [name for name in node.attrib if name in held or not _is_property(name)]:
                del node.attrib[name]
            if len(node) or node.attrib:
                node.set(_tag("rdf:about"), subject)  # must be the same throughout
                node.tail = "\n "
                self._rdf.append(node)

    def extend(self, name: str, values: Iterable[str]) -> None:
        """Add to an array, which is made if need be."""
        array = next((part for element in self._properties(name) for part in element.iterchildren("*")), None)
        if array is None:
            values = [*self.values(name), *values]
            self.remove(name)
            array = etree.SubElement(self._new_property(name), _tag(_ARRAYS[name]))
        for value in values:
            etree.SubElement(array, _tag("rdf:li")).text = _NOT_XML.sub("", value)
        etree.indent(array.getparent(), " ", level=3)

    def discard(self, name: str, values: Collection[str]) -> None:
        if set(values) & set(self.values(name)):
            self.extend(name, [])
            for item in self._items(name):
                if item.text in values:
                    item.getparent().remove(item)

    def remove(self, name: str) -> None:
        for element in self._properties(name):
            element.getparent().remove(element)
        for node in self._rdf.iterchildren("*"):
            node.attrib.pop(_tag(name), None)

    def _description(self) -> Any:
        node = self._rdf.find(_tag("rdf:Description"))
        if node is None:
            node = etree.SubElement(self._rdf, _tag("rdf:Description"), {_tag("rdf:about"): ""})
        return node

    def _new_property(self, name: str) -> Any:
        node, prefix = self._description(), name.partition(":")[0]
        node.text = node.text or "\n   "
        element = etree.SubElement(node, _tag(name), nsmap={prefix: _NAMESPACES[prefix]})
        element.tail = "\n   "
        return element

    def _tags(self) -> set[str]:
        """Those of all the properties."""
        nodes = list(self._rdf.iterchildren("*"))
        tags = [element.tag for node in nodes for element in node.iterchildren("*")]
        return {*tags, *(name for node in nodes for name in node.attrib if _is_property(name))}

    def _properties(self, name: str) -> list[Any]:
        return self._rdf.findall(f"*/{name}", _NAMESPACES)

    def _items(self, name: str) -> list[Any]:
        return self._rdf.findall(f"*/{name}/*/rdf:li", _NAMESPACES)


def _is_property(tag: str) -> bool:
    """Whether it names metadata, and is no part of the syntax round it."""
    return tag.startswith("{") and not tag.startswith((_tag("rdf:"), "{adobe:ns:meta/}", "{http://www.w3.org/XML/"))
