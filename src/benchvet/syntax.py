"""Parse source code with tree-sitter, and edit it by the nodes' places."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser

Edit = tuple[int, int, bytes]
"""A start, an end, and what takes the place of the bytes between them."""


@cache
def _language(name: str) -> Language:
    grammars = import_module(f"tree_sitter_{name}")
    return Language((getattr(grammars, f"language_{name}", None) or grammars.language)())


def parse(language: str, source: bytes) -> Node:
    return Parser(_language(language)).parse(source).root_node


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def nodes(root: Node, *types: str) -> Iterator[Node]:
    """The root and all under it, in the order of the source. With types, only those."""
    pending = [root]
    while pending:
        node = pending.pop()
        if not types or node.type in types:
            yield node
        pending += reversed(node.named_children)


def edited(source: bytes, edits: Iterable[Edit]) -> bytes:
    for start, end, new in sorted(edits, reverse=True):
        source = source[:start] + new + source[end:]
    return source


def words(command: Node) -> list[str]:
    """Of a shell command: its name and its arguments, without the quotes around each."""
    given = [command.child_by_field_name("name"), *command.children_by_field_name("argument")]
    return [text(word).strip("\"'") for word in given]
