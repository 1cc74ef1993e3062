"""Shell scripts: emptied functions and dropped commands."""

from collections.abc import Iterator

from tree_sitter import Node

from benchvet import syntax
from benchvet.variants.formats.common import commented
from benchvet.variants.model import Equivalent, Harm, Wrong


def _statements(data: bytes) -> list[Node]:
    return syntax.parse("bash", data).named_children


def _name(node: Node) -> str:
    return syntax.text(node.child_by_field_name("name")) if node.type == "function_definition" else ""


def definitions(data: bytes) -> list[str]:
    return list(filter(None, map(_name, _statements(data))))


def equivalents(data: bytes) -> Iterator[Equivalent]:
    yield commented(data)


def wrong_code(data: bytes, original: bytes) -> Iterator[Wrong]:
    for node in _statements(data):
        text = node.text or b""
        if text in original or node.type == "comment" or text.startswith(b"set "):
            continue
        if (name := _name(node)) and (body := node.child_by_field_name("body")):
            content = data[: body.start_byte] + b"{ :; }" + data[body.end_byte :]
            yield Wrong(Harm.STUB, f"{name}() emptied", content.__bytes__, (name,))
        else:
            content = data[: node.start_byte] + b":" + data[node.end_byte :]
            first_line = text.partition(b"\n")[0].decode(errors="replace")[:50]
            yield Wrong(Harm.MUTANT, f"`{first_line}` dropped", content.__bytes__, ())
