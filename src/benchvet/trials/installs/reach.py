"""The paths that apt, pip and uv may read or write. It errs on the side of too many."""

import posixpath
import re
import sys
from dataclasses import dataclass

from benchvet.trials.workspace import SYSTEM_FOLDERS, is_under

SHARED_IN_A_HOME = (".cache", ".config", ".local", ".local/share", ".local/state")
_OF_THE_SYSTEM = (*SYSTEM_FOLDERS, "/opt")
_OF_THE_TASK = ("/usr/src", "/var/www")
_IN_A_HOME = re.compile(
    r"\.local/(?:bin|lib)(?:/|$)|\.(?:(?:cache|config|local/share|local/state)/)?"
    r"(?:pip|uv|py|virtualenv|conda|mamba|apt|curl|wget|netrc|bash|zsh|profile|fish|ssl|pki|gnupg|keyring|cargo|rust)"
)
_OF_A_PYTHON = re.compile(r"-packages(?:/|$)|/pyvenv\.cfg$")
_PATH = re.compile(r"(?<![\w.$/}-])/[\w./+-]+")
_LIBRARY_BYTECODE = re.compile(r"/lib/python[\d.]*/(?:.*/)?__pycache__(?:/[^/]+\.pyc)?$")


@dataclass(frozen=True)
class Reach:
    home: str
    named: tuple[str, ...]
    """By a variable, as a virtual environment or a file of settings is."""
    runs_a_module: bool

    @classmethod
    def of(cls, home: str, variables: dict[str, str], opening: str) -> "Reach":
        assigned = re.findall(r"\b[A-Z_]+=(\S+)", opening)
        values = [value for name, value in variables.items() if name != "HOME"]
        paths = {path.removesuffix("/bin") or "/bin" for value in [*values, *assigned] for path in _PATH.findall(value)}
        return cls(variables.get("HOME", home).rstrip("/"), tuple(sorted(paths)), " -m pip" in opening)

    def covers(self, path: str) -> bool:
        if is_under(path, *self.named) or _OF_A_PYTHON.search(path):
            return True
        if is_under(path, *_OF_THE_SYSTEM) and not is_under(path, *_OF_THE_TASK):
            return True
        if path.startswith(f"{self.home}/") and _IN_A_HOME.match(path.removeprefix(f"{self.home}/")):
            return True
        # `python -m` looks for modules in the working folder first.
        module = posixpath.basename(path).removesuffix(".py")
        return self.runs_a_module and (module == "pip" or (path.endswith(".py") and module in sys.stdlib_module_names))

    @property
    def shared_folders(self) -> list[str]:
        """Installers write in these, and so do other programs."""
        return [self.home or "/", "/tmp", *(f"{self.home}/{name}" for name in SHARED_IN_A_HOME)]


def is_library_bytecode(path: str) -> bool:
    return bool(_LIBRARY_BYTECODE.search(path))
