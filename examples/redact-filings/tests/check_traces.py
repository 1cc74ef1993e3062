"""Search every object in the file's bytes, whether or not a cross-reference table lists it."""

import html
import io
import re
from contextlib import suppress

from failure import Failure
from filing import SEAL_PIXELS
from pdf_writer import Spelling
from pypdf import PdfReader
from pypdf.generic import ByteStringObject, ContentStream, StreamObject, TextStringObject, read_object

OBJECT_START = re.compile(rb"(?<!\d)(\d+)\s+\d+\s+obj\b(?:\s|%[^\r\n]*)*")


def check_traces(filing, output):
    reader = PdfReader(io.BytesIO(output))
    if reader.is_encrypted:
        raise Failure("the output is encrypted")
    objects = list(_objects(output, reader))
    for number, value in objects:
        # A picture of a page gives the terms away even if it is never drawn.
        if isinstance(value, StreamObject) and "/Width" in value and value["/Width"] != SEAL_PIXELS:
            raise Failure(f"object {number} is an image that the filing did not have")
    places = [(f"object {number}", text) for number, value in objects for text in _texts(value, reader)]
    for place, text in [*places, ("the file's bytes", output.decode("latin-1"))]:
        essence = _essence(text)
        for trace in filing.traces:
            if _essence(trace) in essence:
                raise Failure(f"{trace!r} can be recovered from {place}")
    for label in map(Spelling(is_redacted=True).text, filing.labels):
        if not any(text == label for _, text in places):
            raise Failure(f"no marked content is described as {label!r}")


def _essence(text):
    """Only ASCII letters and digits, which read the same in every encoding of a string."""
    return re.sub("[^A-Za-z0-9]", "", text).lower()


def _objects(output, reader):
    yield "trailer", reader.trailer
    for start in OBJECT_START.finditer(output):
        value = _parse(output, start.end(), reader)
        yield int(start[1]), value
        if isinstance(value, StreamObject) and value.get("/Type") == "/ObjStm":
            data, first = value.get_data(), value["/First"]
            index = list(map(int, data[:first].split()))
            for number, offset in zip(index[::2], index[1::2], strict=True):
                packed = data[first + offset :].lstrip() + b" "
                yield number, _parse(packed, 0, reader)


def _parse(data, offset, reader):
    stream = io.BytesIO(data)
    stream.seek(offset)
    return read_object(stream, reader)


def _strings(value):
    if isinstance(value, TextStringObject):
        yield str(value)
    elif isinstance(value, ByteStringObject):
        yield value.decode("latin-1")
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _texts(value, reader):
    strings = list(_strings(value))
    if isinstance(value, StreamObject):
        yield html.unescape(value.get_data().decode("latin-1"))
        with suppress(Exception):  # Not every stream is a content stream.
            strings += _strings([operands for operands, _ in ContentStream(value, reader).operations])
    yield from strings
    yield "".join(strings)
