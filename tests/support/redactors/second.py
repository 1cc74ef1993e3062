"""A correct tool that shares nothing with the reference.

pypdf gives each glyph an operator of its own, pdfminer says where each one lands, and those that match become spaces.
"""

import io
import math
import re
import sys
from itertools import count
from pathlib import Path
from xml.etree import ElementTree

from pdfminer.pdfdevice import PDFDevice
from pdfminer.pdfdocument import PDFDocument
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import dict_value, list_value
from pdfminer.utils import apply_matrix_pt, mult_matrix
from pypdf import PdfWriter
from pypdf.generic import (
    ArrayObject,
    ByteStringObject,
    ContentStream,
    DictionaryObject,
    FloatObject,
    NameObject,
    NumberObject,
    StreamObject,
    TextStringObject,
)


class Terms:
    def __init__(self, path):
        lines = sorted(filter(None, Path(path).read_text(encoding="utf-8").splitlines()), key=len, reverse=True)
        self.patterns = [re.compile(r"\s+".join(map(re.escape, line.split())), re.IGNORECASE) for line in lines]

    def is_whole(self, text, start, end):
        return not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())

    def spans(self, text):
        found = []
        for pattern in self.patterns:
            for start, end in (match.span() for match in pattern.finditer(text)):
                if self.is_whole(text, start, end) and all(end <= a or b <= start for a, b in found):
                    found.append((start, end))
        return sorted(found)

    def scrub(self, text):
        for start, end in reversed(self.spans(text)):
            text = f"{text[:start]}[REDACTED]{text[end:]}"
        return text


class Locator(PDFPageInterpreter):
    """Appends each glyph to its device's list, with the number of the marked point before it."""

    def do_DP(self, tag, properties):
        self.number = properties.get("Glyph")

    def do_TJ(self, items):
        state = self.textstate
        em = state.fontsize * state.scaling / 100
        x, y = state.linematrix
        (item,) = items
        if not isinstance(item, bytes):
            state.linematrix = (x - item / 1000 * em, y)
            return
        width, space = state.font.char_width(item[0]), state.font.char_width(32)
        advance = width + (state.charspace + state.wordspace * (item == b" ")) / state.fontsize
        space += (state.charspace + state.wordspace) / state.fontsize
        matrix = mult_matrix((em, 0, 0, state.fontsize, x, y + state.rise), mult_matrix(state.matrix, self.ctm))
        glyph = {"number": self.number, "text": state.font.to_unichr(item[0]), "matrix": matrix, "width": width}
        self.device.glyphs.append(glyph | {"advance": advance, "correction": 1000 * (space - advance)})
        state.linematrix = (x + advance * em, y)


def locate(document, number):
    owner = document.getobj(number)
    is_page = isinstance(owner, dict)
    fonts = PDFResourceManager()
    device = PDFDevice(fonts)
    device.glyphs = []
    streams = list_value([owner["Contents"]] if is_page else [owner])
    Locator(fonts, device).render_contents(dict_value(owner["Resources"]), streams)
    return device.glyphs


def matching(glyphs, terms):
    cells, end = [], None
    for glyph in glyphs:
        matrix = glyph["matrix"]
        if end and math.dist(end, matrix[4:]) > 0.15 * math.hypot(*matrix[:2]):
            cells.append({"text": " "})
        cells.append(glyph)
        end = apply_matrix_pt(matrix, (glyph["advance"], 0))
    spans = terms.spans("".join(cell["text"] for cell in cells))
    return [cell for start, end in spans for cell in cells[start:end] if "number" in cell]


def box(glyph):
    """As large as the policy allows."""
    matrix = " ".join(f"{value:.4f}" for value in glyph["matrix"])
    return f"q {matrix} cm 0 0 0 rg -0.25 -0.4 {glyph['width'] + 0.5:.4f} 1.5 re f Q\n".encode()


def blank(glyph):
    return [ByteStringObject(b" "), FloatObject(glyph["correction"])]


class Drawing:
    """A page's or form's operations, with one glyph or gap in each TJ."""

    def __init__(self, owner, writer, numbers):
        self.owner, self.writer, self.boxes, self.operations = owner, writer, b"", []
        source = owner if isinstance(owner, StreamObject) else owner["/Contents"]
        for operands, operator in ContentStream(source, writer).operations:
            if operator == b'"':
                self.operations += [(None, operands[:1], b"Tw"), (None, operands[1:2], b"Tc")]
            if operator in (b"'", b'"'):
                self.operations.append((None, [], b"T*"))
            if operator not in (b"Tj", b"TJ", b"'", b'"'):
                self.operations.append((None, operands, operator))
                continue
            for item in operands[0] if operator == b"TJ" else operands[-1:]:
                is_text = isinstance(item, str | bytes)
                pieces = [ByteStringObject([code]) for code in item.original_bytes] if is_text else [item]
                self.operations += [(next(numbers), [ArrayObject([piece])], b"TJ") for piece in pieces]

    def store(self, removed=None):
        """Until it is known what to remove, each glyph is numbered."""
        content = ContentStream(None, self.writer)
        for number, operands, operator in self.operations:
            if number and removed is None:
                properties = DictionaryObject({NameObject("/Glyph"): NumberObject(number)})
                content.operations.append(([NameObject("/Span"), properties], b"DP"))
            elif number and number in removed:
                operands = [ArrayObject(blank(removed[number]))]
            content.operations.append((operands, operator))
        data = b"q\n" + content.get_data() + b"\nQ\n" + self.boxes
        if isinstance(self.owner, StreamObject):
            self.owner.set_data(data)
        else:
            content.set_data(data)
            self.owner[NameObject("/Contents")] = self.writer._add_object(content.flate_encode())


def reachable(root):
    seen, pending = {}, [root]
    while pending:
        value = pending.pop().get_object()
        if isinstance(value, dict | list) and id(value) not in seen:
            seen[id(value)] = value
            pending += value.values() if isinstance(value, dict) else value
    return list(seen.values())


def saved(writer):
    file = io.BytesIO()
    writer.write(file)
    return file


def redact_drawings(writer, terms):
    forms = [each for each in reachable(writer.root_object) if isinstance(each, StreamObject) and "/BBox" in each]
    numbers = count(1)
    drawings = {each.indirect_reference.idnum: Drawing(each, writer, numbers) for each in [*writer.pages, *forms]}
    for drawing in drawings.values():
        drawing.store()
    document = PDFDocument(PDFParser(saved(writer)))
    annotations = [each.get_object() for page in writer.pages for each in page.annotations or []]
    appearances = [each["/AP"]["/N"] for each in annotations if "/AP" in each]
    removed = {}
    for number in (each.indirect_reference.idnum for each in [*writer.pages, *appearances]):
        for glyph in matching(locate(document, number), terms):
            removed[glyph["number"]] = glyph
            drawings[number].boxes += box(glyph)
    for drawing in drawings.values():
        for _, operands, operator in drawing.operations:
            if operator == b"BDC":
                redact_strings(operands[1], terms)
        drawing.store(removed)


def redact_strings(root, terms):
    for container in reachable(root):
        for key, value in list(container.items() if isinstance(container, dict) else enumerate(container)):
            if isinstance(text := value.get_object(), TextStringObject) and terms.spans(text):
                container[key] = TextStringObject(terms.scrub(str(text)))


def redact_xmp(stream, terms):
    root = ElementTree.fromstring(stream.get_data())
    for element in root.iter():
        element.text = element.text and terms.scrub(element.text)
        element.attrib = {key: terms.scrub(value) for key, value in element.attrib.items()}
    stream.set_data(ElementTree.tostring(root))


def drop_attachments(writer, terms):
    def is_clean(file):
        texts = [file.get(key, "") for key in ("/F", "/UF", "/Desc")] + [file["/EF"]["/F"].get_data().decode()]
        return not any(map(terms.spans, texts))

    for page in writer.pages:
        if notes := page.annotations:
            notes[:] = [note for note in notes if "/FS" not in note.get_object() or is_clean(note["/FS"])]
    if "/Names" in writer.root_object:
        names = writer.root_object["/Names"]["/EmbeddedFiles"]["/Names"]
        pairs = zip(names[::2], names[1::2], strict=True)
        names[:] = [item for name, file in pairs if is_clean(file.get_object()) for item in (name, file)]


def main():
    terms, writer = Terms(sys.argv[1]), PdfWriter(clone_from=sys.argv[2])
    drop_attachments(writer, terms)
    redact_drawings(writer, terms)
    redact_strings(writer.root_object, terms)
    writer.metadata = {key: terms.scrub(str(value.get_object())) for key, value in writer.metadata.items()}
    if "/Metadata" in writer.root_object:
        redact_xmp(writer.root_object["/Metadata"], terms)
    # A clone takes only the objects that are still in use.
    PdfWriter(clone_from=saved(writer)).write(sys.argv[3])


if __name__ == "__main__":
    main()
