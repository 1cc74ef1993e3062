"""The files that `report` writes, by the name that `--format` takes."""

from pathlib import Path

from benchvet.audit.views import Audit
from benchvet.errors import UsageError
from benchvet.report import html, markdown, sarif, tsv
from benchvet.results.views import Results

_FORMATS = {
    "html": (".html", html.render),
    "markdown": (".md", markdown.render),
    "sarif": (".sarif", sarif.render),
    "tsv": (".tsv", tsv.render),
}


def format_for(name: str | None, output: str | Path | None) -> str:
    """The one that is named, else the one that the file's suffix suggests, else HTML."""
    if name is None:
        suffixes = [suffix.lower() for suffix in Path(output or "").suffixes]
        name = next((name for name, (suffix, _) in _FORMATS.items() if suffix in suffixes), None)
        if not name and suffixes and suffixes[-1] != ".htm":
            raise UsageError(f"{output} suggests no format: end it in .html, .md, .sarif or .tsv, or give --format")
        return name or "html"
    if (name := "markdown" if name == "md" else name) not in _FORMATS:
        raise UsageError(f"unknown format {name!r}: choose {', '.join(_FORMATS)}")
    return name


def suffix_of(name: str) -> str:
    return _FORMATS[name][0]


def render(subject: Audit | Results, name: str) -> str:
    return _FORMATS[name][1](subject)
