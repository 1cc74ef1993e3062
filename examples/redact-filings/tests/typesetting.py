"""Write content streams, and record where each glyph lands and whether it must go. That record is the ground truth."""

import math
from contextlib import contextmanager
from dataclasses import dataclass, replace

from pdf_writer import Spelling, literal, number
from pdfminer.fontmetrics import FONT_METRICS

IDENTITY = (1, 0, 0, 1, 0, 0)


def multiply(first, then):
    a, b, c, d, e, f = first
    g, h, i, j, _, _ = then
    return (a * g + b * i, a * h + b * j, c * g + d * i, c * h + d * j, *transform(then, e, f))


def transform(matrix, x, y):
    a, b, c, d, e, f = matrix
    return a * x + c * y + e, b * x + d * y + f


def placed(x, y, degrees=0, scale=1):
    cos, sin = scale * math.cos(math.radians(degrees)), scale * math.sin(math.radians(degrees))
    return (cos, sin, -sin, cos, x, y)


@dataclass(frozen=True)
class Font:
    base: str
    letter_shift: int = 0
    """How far along the alphabet each letter's code is from its usual one."""

    @property
    def key(self):
        return self.base.replace("-", "") + "Subset" * bool(self.letter_shift)

    def code(self, character):
        if not (character.isascii() and character.isalpha()):
            return character.encode("latin-1")[0]
        first = ord("A" if character.isupper() else "a")
        return first + (ord(character) - first + self.letter_shift) % 26

    def width(self, character):
        return FONT_METRICS[self.base][1].get(character, 0)

    def dictionary(self):
        by_code = sorted(map(chr, range(32, 256)), key=self.code)
        encoding = "/WinAnsiEncoding"
        if self.letter_shift:
            letters = [f"/{each}" for each in by_code if each.isascii() and each.isalpha()]
            encoding = {"BaseEncoding": encoding, "Differences": [65, *letters[:26], 97, *letters[26:]]}
        kind = {"Type": "/Font", "Subtype": "/Type1", "BaseFont": f"/{self.base}", "Encoding": encoding}
        return kind | {"FirstChar": 32, "LastChar": 255, "Widths": [self.width(each) for each in by_code]}


TIMES, BOLD, HELVETICA, COURIER = map(Font, ("Times-Roman", "Times-Bold", "Helvetica", "Courier"))


@dataclass(frozen=True)
class Glyph:
    character: str
    matrix: tuple
    """From ems to the page."""
    width: float
    is_secret: bool

    def at(self, x, y):
        return transform(self.matrix, x, y)

    def moved(self, matrix):
        return replace(self, matrix=multiply(self.matrix, matrix))


class Pen:
    """Text from « to » is secret, even if they come in different calls."""

    def __init__(self):
        self.streams = [[]]
        self.glyphs = []
        self.fonts = {}
        self.xobjects = {}
        self.labels = []
        """The marked strings of property lists."""
        self._state = {"ctm": IDENTITY, "Tc": 0, "Tw": 0, "Tz": 100, "TL": 0, "Ts": 0}
        self._saved = []
        self._line = self._cursor = IDENTITY
        self._is_secret = False

    def raw(self, code):
        """Operators that move no text."""
        self.streams[-1].append(code)

    def next_stream(self):
        self.streams.append([])

    def op(self, name, *operands):
        self.raw(" ".join([*map(number, operands), name]))
        if name == "q":
            self._saved.append(dict(self._state))
        elif name == "Q":
            self._state = self._saved.pop()
        elif name == "cm":
            self._state["ctm"] = multiply(operands, self._state["ctm"])
        elif name in ("BT", "Tm"):
            self._line = self._cursor = operands or IDENTITY
        elif name in ("Td", "TD"):
            self._state |= {"TL": -operands[1]} if name == "TD" else {}
            self._start_line(*operands)
        elif name == "T*":
            self._start_line(0, -self._state["TL"])
        elif name in self._state:
            (self._state[name],) = operands

    def font(self, font, size=12):
        self.fonts[font.key] = font
        self._state |= {"font": font, "size": size}
        self.raw(f"/{font.key} {size} Tf")

    @contextmanager
    def saved(self, matrix=None):
        self.op("q")
        if matrix:
            self.op("cm", *matrix)
        yield
        self.op("Q")

    @contextmanager
    def text(self, matrix, font=TIMES, size=12):
        self.op("BT")
        self.font(font, size)
        self.op("Tm", *matrix)
        yield
        self.op("ET")

    @contextmanager
    def described(self, label):
        self.labels.append(label)
        self.raw(f"/Span {Spelling().value({'Alt': label})} BDC")
        yield
        self.raw("EMC")

    def show(self, text, as_hex=False):
        codes = self._set(text)
        self.raw(f"<{codes.hex()}> Tj" if as_hex else f"{literal(codes)} Tj")

    def show_kerned(self, *pieces):
        items = []
        for piece in pieces:
            if isinstance(piece, str):
                items.append(literal(self._set(piece)))
            else:
                items.append(number(piece))
                self._advance(-piece / 1000 * self._state["size"])
        self.raw(f"[{' '.join(items)}] TJ")

    def show_on_next_line(self, text, spacing=()):
        """With the word and character spacing, this is the " operator."""
        self._state |= dict(zip(("Tw", "Tc"), spacing, strict=False))
        self._start_line(0, -self._state["TL"])
        self.raw(" ".join([*map(number, spacing), literal(self._set(text)), '"' if spacing else "'"]))

    def lines(self, *lines, x=72, y=600, font=TIMES, size=12):
        with self.text(placed(x, y), font, size):
            for line in lines:
                self.show(line)
                self.op("Td", 0, -2 * size)

    def draw(self, xobject, matrix):
        name = f"X{xobject.ref.number}"
        self.xobjects[name] = xobject.ref
        with self.saved(matrix):
            self.raw(f"/{name} Do")
            self.glyphs += [glyph.moved(self._state["ctm"]) for glyph in xobject.glyphs]

    def _start_line(self, x, y):
        self._line = self._cursor = multiply(placed(x, y), self._line)

    def _advance(self, distance):
        self._cursor = multiply((1, 0, 0, 1, distance * self._state["Tz"] / 100, 0), self._cursor)

    def _set(self, text):
        state, codes = self._state, bytearray()
        font, size = state["font"], state["size"]
        for character in text:
            if character in "«»":
                self._is_secret = character == "«"
                continue
            em = (size * state["Tz"] / 100, 0, 0, size, 0, state["Ts"])
            width = font.width(character) / 1000
            matrix = multiply(multiply(em, self._cursor), state["ctm"])
            self.glyphs.append(Glyph(character, matrix, width, self._is_secret))
            self._advance(width * size + state["Tc"] + (state["Tw"] if character == " " else 0))
            codes.append(font.code(character))
        return codes
