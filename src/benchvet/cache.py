"""Where benchvet keeps what it can make again."""

import os
from pathlib import Path

from benchvet.errors import UsageError


def cache_dir() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "benchvet")
    return Path(os.environ.get("BENCHVET_CACHE") or default).absolute()


def make_cache() -> Path:
    folder, cure = cache_dir(), "set BENCHVET_CACHE to another folder"
    if marks := set(",:") & set(str(folder.resolve())):
        raise UsageError(f"the cache's path {folder} holds {min(marks)!r}, which overlay mounts can't take; {cure}")
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"the cache {folder} can't be made: {error.strerror}; {cure}") from None
    if not os.access(folder, os.W_OK | os.X_OK):
        raise UsageError(f"the cache {folder} can't be written; {cure}")
    return folder
