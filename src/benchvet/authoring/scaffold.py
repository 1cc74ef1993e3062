"""Write a small working task to start from."""

import tomllib
from pathlib import Path

import yaml

from benchvet.documents import write_file
from benchvet.errors import UsageError
from benchvet.tasks.files import texts

_TEMPLATE = Path(__file__).with_name("template")


def _as_benchflow(files: dict[str, str]) -> dict[str, str]:
    settings = tomllib.loads(files.pop("task.toml"))
    settings["sandbox"] = settings.pop("environment")
    files["task.md"] = f"---\n{yaml.safe_dump(settings, sort_keys=False)}---\n\n{files.pop('instruction.md')}"
    return {name.replace("tests/", "verifier/").replace("solution/", "oracle/"): text for name, text in files.items()}


def write_task(path: Path, layout: str) -> Path:
    if layout not in ("harbor", "benchflow"):
        raise UsageError(f"the layout {layout!r} is unknown: choose harbor or benchflow")
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UsageError(f"{path} exists; choose another name")
    files = {name: text for name, text in texts(_TEMPLATE).items() if "__pycache__" not in name}
    for name, text in (_as_benchflow(files) if layout == "benchflow" else files).items():
        write_file(path / name, text).chmod(0o755 if name.endswith(".sh") else 0o644)
    return path.absolute()
