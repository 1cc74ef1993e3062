"""Files of the host that make a sandbox look like another machine: another clock, another locale."""

import platform
import shutil
import stat
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from benchvet.sandbox.bundles import Bundle
from benchvet.sandbox.protocol import Architecture, Entry, architecture_of
from benchvet.sandbox.transfer import folder_entries

LOCALE = "en_US.UTF-8"


_FAKETIME = ("lib/*/faketime/libfaketimeMT.so.1", "lib*/faketime/libfaketimeMT.so.1")


def own_faketime() -> Path | None:
    return next((path for pattern in _FAKETIME for path in Path("/usr").glob(pattern)), None)


async def faketime_library(architecture: Architecture) -> Path:
    """This machine's, which is likely newer, or else conda-forge's."""
    if architecture == architecture_of(platform.machine()) and (own := own_faketime()):
        return own
    bundle = Bundle("faketime", architecture, ("libfaketime",))
    return next((await bundle.installed()).rglob("libfaketimeMT.so.1"))


def has_locales() -> bool:
    return bool(shutil.which("localedef")) and Path("/usr/share/i18n/locales/en_US").exists()


@cache
def locale_entries(target: str) -> list[Entry]:
    """The compiled locale, for a `LOCPATH` of `target`. Few images carry any but C."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["localedef", "-i", "en_US", "-f", "UTF-8", f"{folder}/{LOCALE}"], check=False)
        return [
            Entry(entry.path, stat.S_IFREG | 0o644, entry.content.read_bytes())
            for entry in folder_entries(Path(folder), target)
            if isinstance(entry.content, Path)
        ]
