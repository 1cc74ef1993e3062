"""XML."""

from collections.abc import Iterator
from xml.dom import minidom

import xmltodict

from benchvet.variants.formats.common import final_newline
from benchvet.variants.model import Aspect, Document, Equivalent


def read(data: bytes) -> Document:
    if b"<!ENTITY" in data:
        raise ValueError("entities can expand without bound")
    return Document(xmltodict.parse(data), lambda tree: str(xmltodict.unparse(tree)).encode(), has_null=False)


def equivalents(data: bytes) -> Iterator[Equivalent]:
    yield from final_newline(data, line_based=False)
    document = minidom.parseString(data)
    for element in document.getElementsByTagName("*"):
        for name, value in reversed(list(element.attributes.items())):
            element.removeAttribute(name)
            element.setAttribute(name, value)
    assert document.documentElement
    declaration = data[: data.index(b"?>") + 2] + b"\n" if data.startswith(b"<?xml") else b""
    content = document.documentElement.toxml().encode("ascii", "xmlcharrefreplace")
    yield Equivalent(Aspect.KEY_ORDER, "the same tree with its attributes reordered", declaration + content + b"\n")
