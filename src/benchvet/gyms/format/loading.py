"""Read gym tasks from task files, data set rows, or the results that the gym's own harness recorded."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from benchvet.documents import MAX_DATA_BYTES, parse_json, read_json, read_text
from benchvet.errors import TaskError, UsageError, describe_invalid
from benchvet.gyms.format.model import GymTask, Server

Json = dict[str, Any]
SUFFIXES = (".json", ".jsonl", ".parquet")
_MARKS = {"verifiers", "gym_servers_config", "user_prompt", "benchmark_config"}


@dataclass(frozen=True)
class Entry:
    """A task as its file has it."""

    name: str
    path: Path
    record: Json
    fault: str | None = None
    row: int = 1

    @property
    def is_result(self) -> bool:
        return "benchmark_config" in self.record

    def line_of(self, names: Sequence[str]) -> int:
        """Where its file first mentions one of these checks or tools."""
        if self.path.suffix.lower() != ".json" or not names or self.is_result:
            return self.row if self.path.suffix.lower() == ".jsonl" else 1
        text = self.path.read_text(errors="replace")
        spellings = (json.dumps(name) for given in names for name in (given, given.rpartition("_")[0]))
        return 1 + text.count("\n", 0, next((at for name in spellings if (at := text.find(name)) >= 0), 0))

    def task(self) -> GymTask:
        if self.fault:
            raise TaskError(self.fault)
        try:
            record = task_record(self.record)
            digest = hashlib.sha256(json.dumps(record, sort_keys=True, default=str).encode()).hexdigest()
            known = {"name": self.name, "path": str(self.path), "digest": f"sha256:{digest}"}
            return GymTask.model_validate(record | known | {"from_a_run": self.is_result})
        except ValidationError as error:
            raise TaskError(f"invalid task: {describe_invalid(error)}") from None
        except (LookupError, TypeError, AttributeError, RecursionError) as error:
            raise TaskError(f"invalid task: {error!r}") from None


def data_files(path: str | Path) -> list[Path]:
    root = Path(os.path.abspath(path))
    if not root.exists():
        raise UsageError(f"{path} does not exist")
    if not root.is_dir():
        return [root]
    found = []
    for folder, children, names in os.walk(root):
        # Our own jobs hold no tasks.
        children[:] = sorted(c for c in children if c[0] != "." and not Path(folder, c, "plan.json").exists())
        found += [Path(folder, name) for name in sorted(names) if name.lower().endswith(SUFFIXES) and name[0] != "."]
    return found


def read_rows(file: Path) -> list[Any]:
    if file.suffix.lower() == ".parquet":
        import pyarrow.parquet

        try:
            return list(pyarrow.parquet.read_table(file).to_pylist())
        except (OSError, pyarrow.ArrowException) as error:
            raise UsageError(f"{file} is not valid Parquet: {error}") from None
    if file.suffix.lower() == ".jsonl":
        lines = enumerate(read_text(file, MAX_DATA_BYTES).split("\n"), 1)
        return [parse_json(line, f"{file}, line {number},") for number, line in lines if line.strip()]
    return whole if isinstance(whole := read_json(file), list) else [whole]


def _entries(file: Path) -> Iterator[Entry]:
    try:
        rows = read_rows(file)
    except UsageError as error:
        yield Entry(file.stem, file, {}, str(error))
        return
    are_tasks = [isinstance(row, dict) and bool(_MARKS & row.keys()) for row in rows]
    for number, (row, is_task) in enumerate(zip(rows, are_tasks, strict=True) if any(are_tasks) else (), 1):
        name = f"{file.stem}-{number}"
        if not is_task:
            yield Entry(name, file, {}, "the row has none of user_prompt, verifiers and gym_servers_config", number)
        elif len(rows) == 1 and file.suffix.lower() == ".json":
            yield Entry(file.stem, file, row)
        else:
            yield Entry(str(row.get("task_id") or name), file, row, row=number)


def find_entries(paths: Iterable[str | Path]) -> list[Entry]:
    entries = []
    for path in paths:
        found = [entry for file in data_files(path) for entry in _entries(file)]
        if all(entry.fault for entry in found):
            raise UsageError(
                found[0].fault if found else f"{path} holds no gym task: one has user_prompt and verifiers"
            )
        entries += found
    if not entries:
        raise UsageError("name a gym's task file, or a folder of them")
    return entries


def task_record(record: Json) -> Json:
    if "benchmark_config" in record:
        return _from_result(record)
    url = record.get("mcp_server_url") or record.get("gym_enviornment_url")
    if url and not record.get("gym_servers_config"):
        # The older form with one server, and OpenEnv's, with its own spelling.
        server = {key: record.get(key) for key in ("seed_database_file", "context", "auth_config", "mcp_endpoint")}
        name = record.get("mcp_server_name") or "gym"
        return record | {"gym_servers_config": [server | {"mcp_server_name": name, "mcp_server_url": url}]}
    return record


def _from_result(result: Json) -> Json:
    about = result["benchmark_config"]
    run: Json = next((run for run in result["runs"] if run.get("verification_results")), {})
    if not run:
        raise TaskError("the recorded run crashed, so its checks are unknown")
    policy = (turn["content"] for turn in run.get("conversation_flow") or () if turn["type"] == "system_message")
    servers = [
        {"mcp_server_name": s["name"], "mcp_server_url": s["url"], "seed_database_file": s.get("seed_database_file")}
        for s in about["gym_servers"]
    ]
    checks = [
        {"name": name, "validation_config": {**found, "expected_value": found.get("expected")}}
        for name, outcome in run["verification_results"].items()
        if (found := {key: outcome[key] for key in ("query", "expected", "comparison_type") if key in outcome})
        if "query" in found and "expected" in found
    ]
    prompts = {"system_prompt": next(policy, ""), "user_prompt": about["user_prompt"]}
    return prompts | {"gym_servers_config": servers, "verifiers": checks}


def seed_path(task: GymTask, server: Server) -> Path | None:
    """The gym looks in the working folder. We also look above the task's file."""
    places = (place / server.seed for place in (Path.cwd(), *Path(task.path).parents))
    return next((path for path in places if server.seed and os.path.isfile(path)), None)


def read_seed(task: GymTask, server: Server) -> str:
    if not server.seed:
        return ""
    if not (path := seed_path(task, server)):
        raise TaskError(f"the seed {server.seed} is missing")
    # Its text goes to a server, so a task must not be able to name just any file.
    if path.resolve().suffix.lower() != ".sql":
        raise TaskError(f"the seed {server.seed} is not a .sql file")
    return _seed_text(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=32)
def _seed_text(path: Path, _: int) -> str:
    try:
        return read_text(path, MAX_DATA_BYTES)
    except UsageError as error:
        raise TaskError(str(error)) from None
