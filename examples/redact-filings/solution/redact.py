"""Redact a filing as /app/policy.md says. Usage: redact.py TERMS INPUT OUTPUT"""

import math
import re
import sys
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from xml.dom import minidom

import pikepdf
from pikepdf import Array, Dictionary, Matrix, Name, Operator, Stream, String

REPLACEMENT = "[REDACTED]"
WORD_GAP = 0.15
BOX_BOTTOM, BOX_TOP = -0.22, 0.85
TEXT_PARAMETERS = {"Tc": "char_spacing", "Tw": "word_spacing", "Tz": "percent_width", "TL": "leading", "Ts": "rise"}


def compile_terms(text):
    terms = sorted((line.split() for line in text.splitlines() if line.strip()), key=lambda words: -len("".join(words)))
    choices = "|".join(r"\s+".join(map(re.escape, words)) for words in terms) or "(?!)"
    return re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])", re.IGNORECASE)


class Font:
    def __init__(self, font):
        self.widths = {code: float(width) / 1000 for code, width in enumerate(font.Widths, int(font.FirstChar))}
        self.characters = dict(enumerate(bytes(range(256)).decode("cp1252", "replace")))
        if isinstance(font.Encoding, Dictionary):
            self._apply_differences(font.Encoding.get("/Differences", []))

    def _apply_differences(self, differences):
        from pdfminer.encodingdb import name2unicode  # Slow to import, and seldom needed.

        code = 0
        for item in differences:
            if isinstance(item, int):
                code = item
            else:
                self.characters[code] = name2unicode(str(item)[1:])
                code += 1


@dataclass
class State:
    """What q saves and Q restores."""

    ctm: Matrix = field(default_factory=Matrix)
    font: Font | None = None
    size: float = 0
    char_spacing: float = 0
    word_spacing: float = 0
    percent_width: float = 100
    leading: float = 0
    rise: float = 0


@dataclass
class Glyph:
    text: str
    matrix: Matrix
    """From ems to the space of the page or appearance."""
    width: float
    advance: float
    content: "Content"
    place: tuple[int, int, int]
    """The index of its instruction, of its string in the array, and of its byte."""

    def touches(self, following):
        end = self.matrix.transform((self.advance, 0))
        em = math.hypot(self.matrix.a, self.matrix.b)
        return math.dist(end, following.matrix.transform((0, 0))) <= WORD_GAP * em

    def box(self):
        right = max(self.width, self.advance)
        corners = [(0, BOX_BOTTOM), (right, BOX_BOTTOM), (right, BOX_TOP), (0, BOX_TOP)]
        points = ["{:.3f} {:.3f}".format(*self.matrix.transform(corner)) for corner in corners]
        return "{} m {} l {} l {} l h".format(*points)


def with_one_show_operator(instructions):
    """Spell Tj, ' and " with TJ, which alone can skip over a glyph."""
    for operands, operator in instructions:
        name = str(operator)
        if name == '"':
            yield [operands[0]], "Tw"
            yield [operands[1]], "Tc"
        if name in ("'", '"'):
            yield [], "T*"
        yield ([Array([operands[-1]])], "TJ") if name in ("Tj", "'", '"') else (list(operands), name)


class Content:
    """A page or form. Edits wait until every use of it has been read."""

    def __init__(self, owner):
        self.owner = owner
        self.resources = owner.get("/Resources", Dictionary())
        self.removed = defaultdict(dict)
        self.boxes = []

    @cached_property
    def instructions(self):
        return list(with_one_show_operator(pikepdf.parse_content_stream(self.owner)))

    def remove(self, glyph):
        instruction, string, byte = glyph.place
        self.removed[instruction][string, byte] = glyph.advance

    def _without_removed(self, items, removed):
        kept = []
        for index, item in enumerate(items):
            if not isinstance(item, String):
                kept.append(float(item))
                continue
            for offset, code in enumerate(bytes(item)):
                piece = -1000 * removed[index, offset] if (index, offset) in removed else bytes([code])
                # Adding up the gaps also hides the widths of the single letters.
                if kept and type(kept[-1]) is type(piece):
                    kept[-1] += piece
                else:
                    kept.append(piece)
        return Array([String(piece) if isinstance(piece, bytes) else round(piece, 3) for piece in kept])

    def write(self, pdf, terms):
        parts = []
        for index, (operands, name) in enumerate(self.instructions):
            if index in self.removed:
                operands = [self._without_removed(operands[0], self.removed[index])]
            elif name in ("BDC", "DP"):
                redact_strings(operands[1], terms)
            if name == "INLINE IMAGE":
                parts.append(operands[0].unparse())
            else:
                parts.append(pikepdf.unparse_content_stream([(operands, Operator(name))]))
        data = b"\n".join(parts)
        if self.boxes:
            data = b"q\n%s\nQ\nq 0 g\n%s\nf Q" % (data, "\n".join(self.boxes).encode())
        if isinstance(self.owner, Stream):
            self.owner.write(data)
        else:
            self.owner.Contents = pdf.make_stream(data)


class Reader:
    """Follows the graphics state to find where each glyph is drawn."""

    def __init__(self):
        self.contents = {}

    def content(self, owner):
        return self.contents.setdefault(owner.objgen, Content(owner))

    def glyphs(self, content, state):
        saved = []
        line = cursor = Matrix()
        for index, (operands, name) in enumerate(content.instructions):
            if name == "q":
                saved.append(replace(state))
            elif name == "Q" and saved:
                state = saved.pop()
            elif name == "cm":
                state.ctm = Matrix(*map(float, operands)) @ state.ctm
            elif name in TEXT_PARAMETERS:
                setattr(state, TEXT_PARAMETERS[name], float(operands[0]))
            elif name == "Tf":
                state.font, state.size = Font(content.resources.Font[operands[0]]), float(operands[1])
            elif name in ("BT", "Tm"):
                line = cursor = Matrix(*map(float, operands))
            elif name in ("Td", "TD", "T*"):
                x, y = map(float, operands) if operands else (0, -state.leading)
                if name == "TD":
                    state.leading = -y
                line = cursor = Matrix(1, 0, 0, 1, x, y) @ line
            elif name == "TJ":
                cursor = yield from self._show(content, index, state, cursor)
            elif name == "Do" and (form := content.resources.XObject[operands[0]]).Subtype == Name.Form:
                matrix = Matrix(form.Matrix) if "/Matrix" in form else Matrix()
                yield from self.glyphs(self.content(form), replace(state, ctm=matrix @ state.ctm))

    def _show(self, content, index, state, cursor):
        em_width = state.size * state.percent_width / 100
        x = 0
        for item_index, item in enumerate(content.instructions[index][0][0]):
            if not isinstance(item, String):
                x -= float(item) / 1000 * em_width
                continue
            for offset, code in enumerate(bytes(item)):
                width = state.font.widths.get(code, 0)
                advance = width + (state.char_spacing + (state.word_spacing if code == 32 else 0)) / state.size
                matrix = Matrix(em_width, 0, 0, state.size, x, state.rise) @ cursor @ state.ctm
                yield Glyph(state.font.characters[code], matrix, width, advance, content, (index, item_index, offset))
                x += advance * em_width
        return Matrix(1, 0, 0, 1, x, 0) @ cursor


def matching_glyphs(glyphs, terms):
    text, sources, previous = "", [], None
    for glyph in glyphs:
        if previous and not previous.touches(glyph):
            text += " "
            sources.append(None)
        text += glyph.text
        sources += [glyph] * len(glyph.text)
        previous = glyph
    return [glyph for match in terms.finditer(text) for glyph in sources[match.start() : match.end()] if glyph]


def streams_in(appearances):
    for value in appearances.values():
        yield from [value] if isinstance(value, Stream) else streams_in(value)


def surfaces(pdf):
    for page in pdf.pages:
        yield page.obj
        for annotation in page.get("/Annots", []):
            yield from streams_in(annotation.get("/AP", {}))


def redact_contents(pdf, terms):
    reader = Reader()
    for surface in surfaces(pdf):
        content = reader.content(surface)
        for glyph in matching_glyphs(reader.glyphs(content, State()), terms):
            glyph.content.remove(glyph)
            content.boxes.append(glyph.box())
    for content in reader.contents.values():
        content.write(pdf, terms)


def redact_strings(container, terms):
    """Edits this object's own strings, and not those of the objects that it refers to."""
    if not isinstance(container, Array | Dictionary | Stream):
        return
    for key, value in list(enumerate(container) if isinstance(container, Array) else container.items()):
        if isinstance(value, String):
            if terms.search(str(value)):
                container[key] = String(terms.sub(REPLACEMENT, str(value)))
        elif isinstance(value, pikepdf.Object) and not value.is_indirect:
            redact_strings(value, terms)


def redact_xmp(stream, terms):
    document = minidom.parseString(stream.read_bytes())
    for element in document.getElementsByTagName("*"):
        for node in [*element.attributes.values(), *element.childNodes]:
            if node.nodeValue:
                node.nodeValue = terms.sub(REPLACEMENT, node.nodeValue)
    stream.write("".join(node.toxml() for node in document.childNodes).encode())


def remove_attachments(pdf, terms):
    def holds_match(specification, name=""):
        texts = [name, *(str(specification.get(key, "")) for key in ("/F", "/UF", "/Desc"))]
        texts += [stream.read_bytes().decode(errors="replace") for stream in specification.get("/EF", {}).values()]
        return any(map(terms.search, texts))

    if "/EmbeddedFiles" in pdf.Root.get("/Names", {}):
        files = pikepdf.NameTree(pdf.Root.Names.EmbeddedFiles)
        for name in [name for name, specification in files.items() if holds_match(specification, name)]:
            del files[name]
    for page in pdf.pages:
        if "/Annots" in page:
            page.Annots = Array([each for each in page.Annots if "/FS" not in each or not holds_match(each.FS)])


def redact(terms_path, input_path, output_path):
    terms = compile_terms(Path(terms_path).read_text(encoding="utf-8"))
    with pikepdf.open(input_path) as pdf:
        remove_attachments(pdf, terms)
        redact_contents(pdf, terms)
        for each in [pdf.trailer, *pdf.objects]:
            redact_strings(each, terms)
            if isinstance(each, Stream) and each.get("/Type") == Name.Metadata:
                redact_xmp(each, terms)
        # Saving writes one revision, of the reachable objects only.
        pdf.save(output_path, fix_metadata_version=False)


if __name__ == "__main__":
    redact(*sys.argv[1:])
