"""A generated court filing, with what its redacted form must and must not hold."""

from contextlib import contextmanager
from dataclasses import dataclass, field

from pdf_writer import Document, Ref, Stream
from typesetting import BOLD, IDENTITY, Pen, placed

WIDTH, HEIGHT = 612, 792
SEAL_PIXELS = 9


@dataclass
class XObject:
    ref: Ref
    glyphs: list = field(default_factory=list)


@dataclass
class Page:
    ref: Ref
    entries: dict
    glyphs: list


class Filing:
    def __init__(self, title, *terms):
        self.title = title
        self.terms = terms
        self.traces = list(terms)
        """Text that must be nowhere in the output, not even inside a longer word."""
        self.labels = []
        self.pages = []
        self.document = Document()
        self.add = self.document.add
        self.info = {"Title": title, "Creator": "Office of the Clerk"}
        self._tree = {"Type": "/Pages", "Kids": [], "Count": 0}
        self.catalog = {"Type": "/Catalog", "Pages": self.add(self._tree)}
        self.document.trailer = {"Root": self.add(self.catalog), "Info": self.add(self.info)}
        self._fonts = {}
        self._seal = self._add_seal()

    def source(self):
        return self.document.write()

    def with_strings_redacted(self):
        return self.document.write(is_redacted=True)

    @contextmanager
    def page(self, **entries):
        pen = Pen()
        self._letterhead(pen)
        yield pen
        contents = [self.add(Stream("\n".join(lines))) for lines in pen.streams]
        entries |= {"Type": "/Page", "Parent": self.catalog["Pages"], "MediaBox": [0, 0, WIDTH, HEIGHT]}
        entries |= {"Resources": self._resources(pen), "Contents": contents if len(contents) > 1 else contents[0]}
        self.pages.append(Page(self.add(entries), entries, pen.glyphs))
        self.labels += pen.labels
        self._tree |= {"Kids": [page.ref for page in self.pages], "Count": len(self.pages)}

    def plain_page(self, *lines, **style):
        with self.page() as pen:
            pen.lines(*lines, **style)
        return self.pages[-1]

    def form(self, pen, width, height, matrix=IDENTITY):
        entries = {"Type": "/XObject", "Subtype": "/Form", "BBox": [0, 0, width, height], "Matrix": list(matrix)}
        ref = self.add(Stream("\n".join(pen.streams[0]), entries | {"Resources": self._resources(pen)}))
        return XObject(ref, [glyph.moved(matrix) for glyph in pen.glyphs])

    def annotation(self, subtype, x, y, width=20, height=20, appearance=None, **entries):
        """For the last page. The caller lists it there."""
        page = self.pages[-1]
        entries |= {"Type": "/Annot", "Subtype": subtype, "Rect": [x, y, x + width, y + height], "F": 4, "P": page.ref}
        if appearance:
            form = self.form(appearance, width, height)
            entries["AP"] = {"N": form.ref}
            page.glyphs += [glyph.moved(placed(x, y)) for glyph in form.glyphs]
        return self.add(entries)

    def _resources(self, pen):
        for key, font in pen.fonts.items():
            if key not in self._fonts:
                self._fonts[key] = self.add(font.dictionary())
        return {"Font": {key: self._fonts[key] for key in pen.fonts}, "XObject": pen.xobjects}

    def _add_seal(self):
        distances = [abs(index - SEAL_PIXELS // 2) for index in range(SEAL_PIXELS)]
        rings = bytes(60 + 50 * (max(x, y) % 3) for y in distances for x in distances)
        entries = {"Type": "/XObject", "Subtype": "/Image", "Width": SEAL_PIXELS, "Height": SEAL_PIXELS}
        entries |= {"BitsPerComponent": 8, "ColorSpace": "/DeviceGray", "Filter": "/ASCIIHexDecode"}
        return XObject(self.add(Stream(rings.hex() + ">", entries)))

    def _letterhead(self, pen):
        pen.draw(self._seal, placed(504, 690, scale=36))
        pen.lines("DISTRICT COURT OF LOWER ESKMOOR", self.title, y=712, font=BOLD)
        pen.raw("q 0.1 0.2 0.6 RG 72 672 m 540 672 l S Q")
        pen.lines(f"Page {len(self.pages) + 1}", x=290, y=48, size=10)
