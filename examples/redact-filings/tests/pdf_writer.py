"""Write a PDF from Python values, either as it is filed or with its strings as they should be published.

A str that starts with a slash is a name. In any other, «guillemets» mark what must be redacted.
"""

import re
import struct
import textwrap
import zlib
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Ref:
    number: int


@dataclass
class Stream:
    data: str | bytes
    entries: dict = field(default_factory=dict)


@dataclass
class Withheld:
    """An item of an array that the published file lacks."""

    value: object


def literal(data):
    escaped = (chr(byte) if 32 <= byte < 127 and byte not in b"()\\" else f"\\{byte:03o}" for byte in data)
    return f"({''.join(escaped)})"


def number(value):
    return f"{value:.5f}".rstrip("0").rstrip(".")


class Spelling:
    def __init__(self, is_redacted=False, is_compressed=False):
        self.is_redacted = is_redacted
        self.is_compressed = is_compressed

    def text(self, marked):
        return re.sub("«([^»]*)»", "[REDACTED]" if self.is_redacted else r"\1", marked)

    def value(self, value):
        match value:
            case Ref():
                return f"{value.number} 0 R"
            case Withheld():
                return "" if self.is_redacted else self.value(value.value)
            case dict():
                return "<< " + " ".join(f"/{key} {self.value(item)}" for key, item in value.items()) + " >>"
            case list() if all(isinstance(item, int) for item in value):
                return "[" + textwrap.fill(" ".join(map(str, value)), 100) + "]"
            case list():
                return "[" + " ".join(map(self.value, value)) + "]"
            case str() if value.startswith("/"):
                return value
            case str():
                text = self.text(value)
                return literal(text.encode()) if text.isascii() else f"<FEFF{text.encode('utf-16-be').hex()}>"
        return number(value)

    def indirect(self, object_number, value):
        if not isinstance(value, Stream):
            return f"{object_number} 0 obj\n{self.value(value)}\nendobj\n".encode()
        data = value.data if isinstance(value.data, bytes) else self.text(value.data).encode()
        entries = value.entries
        if self.is_compressed and "Filter" not in entries:
            data, entries = zlib.compress(data), entries | {"Filter": "/FlateDecode"}
        head = self.value(entries | {"Length": len(data)}).encode()
        return b"%d 0 obj\n%s\nstream\n%s\nendstream\nendobj\n" % (object_number, head, data)


class Document:
    def __init__(self):
        self.objects = {}
        self.trailer = {}
        self.superseded = {}
        """What some objects held in an earlier revision."""
        self.is_compressed = False
        self.has_object_stream = False

    def add(self, value):
        self.objects[len(self.objects) + 1] = value
        return Ref(len(self.objects))

    def write(self, is_redacted=False):
        spelling = Spelling(is_redacted, self.is_compressed)
        file = bytearray(b"%PDF-1.7\n")
        if self.has_object_stream:
            self._append_packed(file, spelling)
        else:
            first = self._append_revision(file, spelling, self.objects | self.superseded, {})
            if self.superseded:
                self._append_revision(file, spelling, {n: self.objects[n] for n in self.superseded}, {"Prev": first})
        return bytes(file)

    def _append_revision(self, file, spelling, objects, extra):
        rows = ""
        for object_number, value in sorted(objects.items()):
            rows += f"{object_number} 1\n" * bool(extra) + f"{len(file):010} 00000 n \n"
            file += spelling.indirect(object_number, value)
        start, size = len(file), len(self.objects) + 1
        trailer = spelling.value(self.trailer | {"Size": size} | extra)
        file += f"xref\n0 {1 if extra else size}\n0000000000 65535 f \n{rows}".encode()
        file += f"trailer\n{trailer}\nstartxref\n{start}\n%%EOF\n".encode()
        return start

    def _append_packed(self, file, spelling):
        container = len(self.objects) + 1
        rows, index, body = [(0, 0, 65535)], [], ""
        for object_number, value in self.objects.items():
            if isinstance(value, Stream):
                rows.append((1, len(file), 0))
                file += spelling.indirect(object_number, value)
            else:
                rows.append((2, container, len(index)))
                index.append(f"{object_number} {len(body)} ")
                body += spelling.value(value) + "\n"
        head = "".join(index)
        rows.append((1, len(file), 0))
        entries = {"Type": "/ObjStm", "N": len(index), "First": len(head)}
        file += spelling.indirect(container, Stream((head + body).encode(), entries))
        start = len(file)
        rows.append((1, start, 0))
        table = b"".join(struct.pack(">BIH", *row) for row in rows)
        entries = self.trailer | {"Type": "/XRef", "Size": len(rows), "W": [1, 4, 2]}
        file += spelling.indirect(container + 1, Stream(table, entries))
        file += f"startxref\n{start}\n%%EOF\n".encode()
