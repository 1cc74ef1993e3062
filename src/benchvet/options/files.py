"""Merge options from YAML files."""

import difflib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_origin

from benchvet.documents import read_yaml
from benchvet.errors import UsageError
from benchvet.records import Record

# A key is spelt as its flag or as its field.
_FLAGS = {"base": "bases", "category": "categories", "probe": "probes", "server": "servers", "dataset": "datasets"}
_FLAGS |= {"path": "paths", "n_tasks": "max_tasks", "n_attempts": "trials", "n_concurrent": "concurrency"}
_FLAGS |= {"reasoning_effort": "effort", "include_task_name": "include", "exclude_task_name": "exclude"}


def read_layers(kind: type[Record], files: Iterable[str | Path]) -> dict[str, Any]:
    """A later file replaces each value whole, and `null` brings back the default."""
    merged: dict[str, Any] = {}
    for file in files:
        layer = read_yaml(file)
        if layer is None:
            raise UsageError(f"{file} is empty; it must be a map from options to values")
        if not isinstance(layer, dict):
            raise UsageError(f"{file} must be a map from options to values")
        for key, value in layer.items():
            name = str(key).lstrip("-").replace("-", "_")
            if (name := _FLAGS.get(name, name)) not in kind.model_fields:
                (nearest,) = difflib.get_close_matches(name, [*kind.model_fields, *_FLAGS], 1, 0)
                raise UsageError(f"{file} has the unknown key {key!r}; did you mean {nearest}?")
            merged[name] = _as_list(value) if get_origin(kind.model_fields[name].annotation) is tuple else value
    return {name: value for name, value in merged.items() if value is not None}


def _as_list(value: Any) -> Any:
    if isinstance(value, dict):
        if any(isinstance(item, dict | list) for item in value.values()):
            return value
        return [f"{k}={str(v).lower() if isinstance(v, bool) else v}" if v is not None else k for k, v in value.items()]
    return value if isinstance(value, list | None) else [value]
