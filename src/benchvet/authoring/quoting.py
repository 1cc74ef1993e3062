"""Check that a quotation is one."""

import re
import unicodedata

_PLAINER = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"", "*`")


def _words(text: str) -> str:
    return re.sub(r"\s+", " ", unicodedata.normalize("NFKC", text).translate(_PLAINER)).strip().casefold()


def is_quoted(quote: str, text: str) -> bool:
    """Line breaks, case, curly quotes and Markdown's emphasis make no difference."""
    return bool(_words(quote)) and _words(quote) in _words(text)
