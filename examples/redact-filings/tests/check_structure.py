"""Compare everything but the drawing with a file that the generator wrote with its strings already redacted."""

import io
from xml.etree import ElementTree

from failure import Failure
from pypdf import PdfReader
from pypdf.generic import IndirectObject, StreamObject

# The policy lets a tool rearrange these, and the checks of the pages cover what they draw.
FREE_KEYS = {"/Type", "/Pages", "/Resources", "/Length", "/Filter", "/DecodeParms"}
FREE_PAGE_KEYS = {"/Contents", "/Parent"}


def check_structure(filing, output):
    expected, actual = (PdfReader(io.BytesIO(data)) for data in (filing.with_strings_redacted(), output))
    if len(actual.pages) != len(expected.pages):
        raise Failure(f"there are {len(actual.pages)} pages instead of {len(expected.pages)}")
    comparison = _Comparison(expected, actual)
    for number, (wanted, found) in enumerate(zip(expected.pages, actual.pages, strict=True), 1):
        comparison.entries(wanted, found, f"page {number} ", FREE_PAGE_KEYS)
        if "/Annots" not in wanted and found.annotations:
            raise Failure(f"page {number} has gained annotations")
        for key in ("rotation", "user_unit", "cropbox"):
            if getattr(found, key) != getattr(wanted, key):
                raise Failure(f"page {number} has another {key}")
    comparison.entries(expected.trailer, actual.trailer, "", expected.trailer.keys() - {"/Root", "/Info"})


class _Comparison:
    def __init__(self, expected, actual):
        pairs = zip(expected.pages, actual.pages, strict=True)
        self._pages = {wanted.indirect_reference.idnum: found.indirect_reference for wanted, found in pairs}
        self._seen = set()

    def entries(self, wanted, found, path, free=frozenset()):
        for key in sorted(wanted.keys() - FREE_KEYS - free):
            if key not in found:
                raise Failure(f"{path}{key} is missing")
            self._values(wanted.raw_get(key), found.raw_get(key), path + key)

    def _values(self, wanted, found, path):
        if isinstance(wanted, IndirectObject):
            if wanted.idnum in self._pages:
                return _require(found == self._pages[wanted.idnum], f"{path} leads to another page")
            pair = (wanted.idnum, id(found.get_object()))
            if pair in self._seen:
                return None
            self._seen.add(pair)
        return self._contents(wanted.get_object(), found.get_object(), path)

    def _contents(self, wanted, found, path):
        if isinstance(wanted, StreamObject):
            _require(isinstance(found, StreamObject), f"{path} is not a stream")
            _compare_streams(wanted, found, path)
        elif isinstance(wanted, dict):
            _require(isinstance(found, dict), f"{path} is not a dictionary")
            self.entries(wanted, found, path)
        elif isinstance(wanted, list):
            _require(isinstance(found, list) and len(found) == len(wanted), f"{path} should have {len(wanted)} items")
            for index, pair in enumerate(zip(wanted, found, strict=True)):
                self._values(*pair, f"{path}[{index}]")
        else:
            _require(_scalar(found) == wanted, f"{path} is {found!r} instead of {wanted!r}")


def _require(condition, message):
    if not condition:
        raise Failure(message)


def _scalar(value):
    """pypdf doesn't know the UTF-8 strings of PDF 2.0."""
    raw = getattr(value, "original_bytes", b"")
    return raw.decode("utf-8-sig") if raw.startswith(b"\xef\xbb\xbf") else value


def _compare_streams(wanted, found, path):
    if wanted["/Type"] == "/EmbeddedFile":
        _require(found.get_data() == wanted.get_data(), f"the attachment at {path} has changed")
    elif wanted["/Type"] == "/Metadata":
        missing = _xmp_values(wanted) - _xmp_values(found)
        _require(not missing, f"the XMP metadata lacks {sorted(missing)}")


def _xmp_values(stream):
    """Each property with its text. XMP may spell a property as an attribute or as an element."""
    values = set()
    for description in ElementTree.fromstring(stream.get_data()).iterfind(".//{*}Description"):
        values |= {pair for pair in description.attrib.items() if pair[1]}
        values |= {(each.tag, text.strip()) for each in description for text in each.itertext() if text.strip()}
    return values
