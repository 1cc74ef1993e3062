"""Where benchvet keeps what it can make again."""

import os
from pathlib import Path


def cache_dir() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "benchvet")
    return Path(os.environ.get("BENCHVET_CACHE") or default).absolute()
