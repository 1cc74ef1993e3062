"""Read and write the files that users name, with errors that name the cause."""

import json
import os
from pathlib import Path
from typing import Any, TypeVar

import yaml

from benchvet.errors import UsageError

T = TypeVar("T")
MAX_SETTINGS_BYTES = 1 << 20
MAX_DATA_BYTES = 512 << 20
_MOST_LEVELS, _MOST_VALUES = 100, 1_000_000


def read_text(path: str | Path, limit: int = MAX_SETTINGS_BYTES) -> str:
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > limit:
            raise UsageError(f"{path} is over the limit of {limit >> 20} MiB")
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path} can't be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 (byte {error.start}); save it as UTF-8") from None
    return text


def parse_json(text: str, origin: object) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise UsageError(f"{origin} is not valid JSON: {error}") from None
    except RecursionError:
        raise UsageError(f"{origin} is nested too deeply") from None


def read_json(path: str | Path, limit: int = MAX_DATA_BYTES) -> Any:
    return parse_json(read_text(path, limit), path)


class _StrictLoader(yaml.SafeLoader):
    """PyYAML would keep only the last of two equal keys."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.YAMLError(f"the key {key.value!r} comes again on line {key.start_mark.line + 1}")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def within_limits(settings: T) -> T:
    """YAML's aliases let a few lines stand for billions of values, or for themselves."""
    level, total = list[Any]([settings]), 0
    for _ in range(_MOST_LEVELS + 1):
        groups = [each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)]
        if (total := total + sum(map(len, groups))) > _MOST_VALUES:
            raise ValueError(f"it stands for over {_MOST_VALUES:,} values")
        if not (level := [value for group in groups for value in group]):
            return settings
    raise RecursionError


def read_yaml(path: str | Path) -> Any:
    try:
        return within_limits(yaml.load(read_text(path), _StrictLoader))
    except (yaml.YAMLError, ValueError) as error:
        raise UsageError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply") from None


def write_file(path: str | Path, content: str | bytes) -> Path:
    file = Path(path).expanduser().absolute()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode(errors="replace"))
    except OSError as error:
        raise UsageError(f"{path} can't be written: {error.strerror}") from None
    return file


def read_ends(path: str, limit: int) -> bytes:
    """A log, or its start and end if it is over the limit. A task may have left a link or a pipe in its place."""
    if os.path.islink(path) or not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size <= limit:
            return file.read()
        start = file.read(limit // 4)
        file.seek(len(start) - limit, os.SEEK_END)
        return start + b"\n[... cut ...]\n" + file.read()
