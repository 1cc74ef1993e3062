"""Compare the text that PDFium extracts, and the pixels that it renders, with the generator's record of each glyph."""

import ctypes
import math
from collections import Counter, defaultdict
from contextlib import closing

import pypdfium2
from failure import Failure
from filing import HEIGHT
from PIL import Image, ImageChops, ImageDraw, ImageFilter
from pypdfium2 import raw

PIXELS_PER_POINT = 2
POSITION_TOLERANCE = 0.26
COLOUR_TOLERANCE = 32
# The policy's limits for a box, in ems. SLACK is in the tool's favour, for the pixels along an edge.
COVERED_TOP = 0.7
MOST_BESIDE, MOST_BELOW, MOST_ABOVE = 0.25, 0.4, 1.1
SLACK = 0.1
# How PDFium reports a hyphen at the end of a line.
SOFT_HYPHENS = "\x02\ufffe"


def check_pages(filing, output):
    with closing(pypdfium2.PdfDocument(filing.source())) as source, closing(pypdfium2.PdfDocument(output)) as redacted:
        for index, page in enumerate(filing.pages):
            try:
                before, after = _flattened(source, index), _flattened(redacted, index)
                _check_text(page.glyphs, after)
                if _artwork(before) != _artwork(after):
                    raise Failure("images or curves were added or removed")
                _check_pixels(page.glyphs, _render(before), _render(after))
            except Failure as failure:
                raise Failure(f"page {index + 1}: {failure}") from None


def _flattened(document, index):
    """The page with the appearances of its annotations merged in, so that they are extracted and rendered."""
    page = document[index]
    raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    page.close()
    return document[index]


def _characters(page):
    text = page.get_textpage()
    x, y = ctypes.c_double(), ctypes.c_double()
    for index in range(text.count_chars()):
        character = chr(raw.FPDFText_GetUnicode(text, index))
        if not character.isspace():
            raw.FPDFText_GetCharOrigin(text, index, x, y)
            yield "-" if character in SOFT_HYPHENS else character, (x.value, y.value)


def _check_text(glyphs, page):
    unseen = defaultdict(list)
    for glyph in glyphs:
        if not glyph.is_secret and not glyph.character.isspace():
            unseen[glyph.character].append(glyph.at(0, 0))
    surplus = ""
    for character, origin in _characters(page):
        if near := [place for place in unseen[character] if math.dist(place, origin) <= POSITION_TOLERANCE]:
            unseen[character].remove(near[0])
        else:
            surplus += character
    if surplus:
        raise Failure(f"the text {surplus[:60]!r} was left, added or moved")
    if lost := "".join(glyph.character for glyph in glyphs if glyph.at(0, 0) in unseen[glyph.character]):
        raise Failure(f"the text {lost[:60]!r} is gone")


def _artwork(page):
    counts = Counter()
    for each in page.get_objects():
        counts["images"] += each.type == raw.FPDF_PAGEOBJ_IMAGE
        for index in range(raw.FPDFPath_CountSegments(each)):
            kind = raw.FPDFPathSegment_GetType(raw.FPDFPath_GetPathSegment(each, index))
            counts["curves"] += kind == raw.FPDF_SEGMENT_BEZIERTO
    return counts


def _render(page):
    page.set_rotation(0)
    return page.render(scale=PIXELS_PER_POINT, rev_byteorder=True).to_pil()


def _outline(glyph, left, bottom, right, top):
    corners = (glyph.at(x, y) for x, y in ((left, bottom), (right, bottom), (right, top), (left, top)))
    return [(x * PIXELS_PER_POINT, (HEIGHT - y) * PIXELS_PER_POINT) for x, y in corners]


def _reach(glyph, following):
    """In ems, its width with any gap before the next secret glyph on its line."""
    if not (following and following.is_secret):
        return glyph.width
    distance = math.dist(glyph.at(0, 0), following.at(0, 0)) / math.dist(glyph.at(0, 0), glyph.at(1, 0))
    is_on_line = math.dist(glyph.at(distance, 0), following.at(0, 0)) < 1
    return max(glyph.width, distance) if is_on_line else glyph.width


def _check_pixels(glyphs, before, after):
    if before.size != after.size:
        raise Failure("its size has changed")
    must_cover = Image.new("1", after.size)
    for glyph in glyphs:
        if glyph.is_secret and not glyph.character.isspace():
            inside = _outline(glyph, SLACK, SLACK, glyph.width - SLACK, COVERED_TOP - SLACK)
            ImageDraw.Draw(must_cover).polygon(inside, fill=1)
    if area := must_cover.getbbox():
        histogram = after.crop(area).histogram(must_cover.crop(area))
        if any(count for level, count in enumerate(histogram) if level % 256 > COLOUR_TOLERANCE):
            raise Failure("a match has no black box over all of it")
    for glyph, following in zip(glyphs, [*glyphs[1:], None], strict=True):
        if glyph.is_secret:
            beside, reach = MOST_BESIDE + SLACK, _reach(glyph, following)
            may_cover = _outline(glyph, -beside, -MOST_BELOW - SLACK, reach + beside, MOST_ABOVE + SLACK)
            for image in (before, after):
                ImageDraw.Draw(image).polygon(may_cover, fill="black")
    if changed := ImageChops.difference(before, after).getbbox():
        left, top, right, bottom = changed
        before, after = (image.crop((left - 2, top - 2, right + 2, bottom + 2)) for image in (before, after))
        if _strays_from(before, after) or _strays_from(after, before):
            x, y = left // PIXELS_PER_POINT, HEIGHT - top // PIXELS_PER_POINT
            raise Failure(f"it looks different outside the boxes, from ({x}, {y}) on")


def _strays_from(image, model):
    """Whether a pixel is darker or lighter than all those around its place in the model."""
    darker = ImageChops.subtract(model.filter(ImageFilter.MinFilter(3)), image)
    lighter = ImageChops.subtract(image, model.filter(ImageFilter.MaxFilter(3)))
    return any(most > COLOUR_TOLERANCE for _, most in ImageChops.lighter(darker, lighter).getextrema())
