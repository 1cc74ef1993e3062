"""The formats, by the end of a file's name. Their libraries load only when such a file turns up."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any

from benchvet.variants import trees
from benchvet.variants.model import Document, Equivalent, Wrong

MAX_BYTES = 4 << 20

_MODULES = {
    "json_": (".json", ".geojson"),
    "jsonl": (".jsonl", ".ndjson"),
    "csv_": (".csv", ".tsv"),
    "yaml_": (".yaml", ".yml"),
    "toml": (".toml",),
    "xml_": (".xml",),
    "text": ("", ".txt", ".out", ".md", ".ini", ".cfg", ".conf", ".env", ".properties", ".list", ".ans"),
    "xlsx": (".xlsx",),
    "docx_": (".docx",),
    "sqlite": (".db", ".sqlite", ".sqlite3"),
    "numpy_": (".npy", ".npz"),
    "python": (".py",),
    "shell": (".sh", ".bash"),
}
_BY_SUFFIX = {suffix: module for module, suffixes in _MODULES.items() for suffix in suffixes}


def format_name(path: str, data: bytes = b"") -> str | None:
    if data.startswith(b"#!"):
        first = data.partition(b"\n")[0]
        return "python" if b"python" in first else "shell" if first.rstrip().endswith(b"sh") else None
    module = _BY_SUFFIX.get(posixpath.splitext(path)[1].lower())
    return module and module.rstrip("_")


class Parsed:
    """A file in a known format. A module offers `equivalents`, and either `read` or `wrong_code`."""

    def __init__(self, name: str, data: bytes) -> None:
        self.name, self._data = name, data
        module = next(module for module in _MODULES if module.rstrip("_") == name)
        self._module: Any = import_module(f"benchvet.variants.formats.{module}")
        self.document: Document | None = self._module.read(data) if hasattr(self._module, "read") else None
        if self.document:
            trees.fields(self.document.tree)  # Refuses a tree that is past the limits.
        else:
            self.definitions: list[str] = self._module.definitions(data)

    def equivalents(self) -> list[Equivalent]:
        found: list[Equivalent] = []
        with suppress(Exception):  # See `parse`.
            found.extend(each for each in self._module.equivalents(self._data) if each.content != self._data)
        return found

    def wrong_code(self, original: bytes | None) -> Iterator[Wrong]:
        return iter(()) if self.document else iter(self._module.wrong_code(self._data, original or b""))


def parse(path: str, data: bytes | None) -> Parsed | None:
    """None for another format, and for a file that is not what its name says."""
    if data is None or len(data) > MAX_BYTES or not (name := format_name(path, data)):
        return None
    try:
        return Parsed(name, data)
    except Exception:  # A dozen libraries read untrusted bytes here, and each fails in its own ways.
        return None


def read_document(path: str, data: bytes | None) -> Document | None:
    return parsed.document if (parsed := parse(path, data)) else None
