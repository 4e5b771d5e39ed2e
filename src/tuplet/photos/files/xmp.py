"""Read and edit the arrays of an XMP packet, leaving all else in it as it was."""

from collections.abc import Collection, Iterable
from typing import Any

from lxml import etree

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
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
_ORDERED = {"digiKam:TagsList"}  # an rdf:Seq. The other arrays here are each an rdf:Bag.
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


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

    def __bytes__(self) -> bytes:
        return etree.tostring(self._tree, encoding="UTF-8", xml_declaration=self._declared) + b"\n"

    def __contains__(self, name: str) -> bool:
        return any(node.find(_tag(name)) is not None or _tag(name) in node.attrib for node in self._rdf)

    def is_empty(self) -> bool:
        return not any(len(node) or set(node.attrib) - {_tag("rdf:about")} for node in self._rdf)

    def values(self, name: str) -> list[str]:
        """An array's items. A simple value, which some programs write for an array of one, counts as such."""
        simple = [node.get(_tag(name)) for node in self._rdf]
        simple += [element.text for element in self._properties(name) if not len(element)]
        return [text for text in [*simple, *(item.text for item in self._items(name))] if text and text.strip()]

    def description(self) -> str:
        """In English if there is a choice, else in the default language, which comes first."""
        english = [item.text for item in self._items("dc:description") if item.get(_LANGUAGE, "")[:2] == "en"]
        return next(filter(None, english + self.values("dc:description") + self.values("tiff:ImageDescription")), "")

    def extend(self, name: str, values: Iterable[str]) -> None:
        """Add to an array, which is made if need be."""
        array = next((part for element in self._properties(name) for part in element.iterchildren("*")), None)
        if array is None:
            values = [*self.values(name), *values]
            self.remove(name)
            if (node := self._rdf.find(_tag("rdf:Description"))) is None:
                node = etree.SubElement(self._rdf, _tag("rdf:Description"), {_tag("rdf:about"): ""})
            prefix = name.partition(":")[0]
            node.text = node.text or "\n   "
            element = etree.SubElement(node, _tag(name), nsmap={prefix: _NAMESPACES[prefix]})
            element.tail = "\n   "
            array = etree.SubElement(element, _tag("rdf:Seq" if name in _ORDERED else "rdf:Bag"))
        for value in values:
            etree.SubElement(array, _tag("rdf:li")).text = "".join(filter(_allowed, value))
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

    def _properties(self, name: str) -> list[Any]:
        return self._rdf.findall(f"*/{name}", _NAMESPACES)

    def _items(self, name: str) -> list[Any]:
        return self._rdf.findall(f"*/{name}/*/rdf:li", _NAMESPACES)


def _allowed(char: str) -> bool:
    """Whether XML can hold it."""
    return char in "\t\n\r" or " " <= char < "\ud800" or "\ue000" <= char < "\ufffe" or char > "\uffff"
