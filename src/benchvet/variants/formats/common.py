"""Rewrites that several formats share."""

import io
import zipfile
from collections.abc import Iterator

from benchvet.variants.model import Aspect, Equivalent

_MAX_UNPACKED_BYTES = 32 << 20


def final_newline(data: bytes, *, line_based: bool) -> Iterator[Equivalent]:
    if not data.endswith(b"\n"):
        yield Equivalent(Aspect.FINAL_NEWLINE, "a final newline added", data + b"\n")
    else:
        bare = data.removesuffix(b"\n").removesuffix(b"\r")
        # Tools that count lines expect each to be ended.
        yield Equivalent(Aspect.FINAL_NEWLINE, "no final newline", bare, debatable=line_based and b"\n" in bare)


def open_zip(data: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
        raise ValueError("it unpacks to more than 32 MiB")
    return archive


def zipped_again(data: bytes) -> Equivalent:
    """Unlike a library's own saving, this loses nothing."""
    output = io.BytesIO()
    with open_zip(data) as old, zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name))
    return Equivalent(Aspect.SAVING, "the same content saved again", output.getvalue())


def commented(data: bytes) -> Equivalent:
    return Equivalent(Aspect.COMMENTS, "a comment added", data.rstrip(b"\n") + b"\n# Done.\n")
