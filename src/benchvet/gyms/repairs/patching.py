"""Write repaired copies of a gym's tasks, and work out what the repairs recover."""

import copy
import difflib
import json
import os
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from benchvet.documents import write_file
from benchvet.errors import TaskError, UsageError
from benchvet.gyms.evidence import GymEvidence
from benchvet.gyms.format.loading import Entry, Json, read_rows, seed_path, task_record
from benchvet.gyms.format.model import GymTask
from benchvet.gyms.jobs import select_entries
from benchvet.gyms.options import GymPatchOptions
from benchvet.gyms.repairs.edits import CHANGE_WHAT_THE_AGENT_SEES, REPAIRS
from benchvet.gyms.repairs.result import Patch, Stage
from benchvet.gyms.runs.grading import compare
from benchvet.gyms.runs.recorded import Recorded, Recordings
from benchvet.gyms.task_audit import study
from benchvet.once import Once
from benchvet.sandbox.inline import host_inline

_LISTS = ("verifiers", "gym_servers_config", "selected_tools")


@dataclass
class _Repaired:
    entry: Entry
    before: Json = field(default_factory=dict)
    after: Json = field(default_factory=dict)
    kinds: list[str] = field(default_factory=list)
    passes: list[list[bool | None]] = field(default_factory=list)
    """For each run, whether it passes as recorded and after each repair. None means that only a new run can tell."""
    note: str | None = None


def _editable(record: Json) -> Json:
    plain = {k: json.loads(v) if k in _LISTS and isinstance(v, str) else v for k, v in task_record(record).items()}
    for raw in (plain := copy.deepcopy(plain))["verifiers"]:
        if isinstance(raw.get("validation_config"), str):
            raw["validation_config"] = json.loads(raw["validation_config"])
    return plain


async def _repair_all(
    entries: Sequence[Entry], options: GymPatchOptions, recordings: Recordings, _: object
) -> AsyncGenerator[_Repaired, None]:
    once = Once()
    for entry in entries:
        try:
            evidence, gap = await study(entry, options, recordings, once)
        except TaskError as error:
            yield _Repaired(entry, note=f"{entry.name} is copied as it is: {error}")
            continue
        repaired = _Repaired(entry, _editable(entry.record), _editable(entry.record))
        repaired.note = gap and "misspelt tools are repaired only where the task's servers answer"
        repaired.passes = [[run.passed] for run in evidence.runs]
        for kind, repair in REPAIRS.items():
            earlier = copy.deepcopy(repaired.after)
            repair(evidence, repaired.after, options.today)
            repaired.kinds += [kind] * (repaired.after != earlier)
            for run, passes in zip(evidence.runs, repaired.passes, strict=True):
                if kind not in repaired.kinds or run.crash or passes[-1] is None:
                    passes.append(passes[-1])
                elif kind in CHANGE_WHAT_THE_AGENT_SEES:
                    passes.append(passes[-1] or None)
                else:
                    task = Entry(entry.name, entry.path, repaired.after).task()
                    passes.append(await _regraded(replace(evidence, task=task), run))
        yield repaired


async def _regraded(evidence: GymEvidence, run: Recorded) -> bool | None:
    task: GymTask = evidence.task
    by_query = {
        outcome["query"]: outcome["actual"]
        for outcome in run.outcomes.values()
        if {"query", "actual"} <= outcome.keys()
    }
    verdicts = {
        label: compare(check, by_query[check.query]).passed
        if check.kind == "database_state" and check.query in by_query
        else run.outcomes[label].get("passed")
        if label in run.outcomes
        else None
        for label, check in zip(task.labels, task.checks, strict=True)
        if task.server_of(check) and (label == check.name or label in run.outcomes or not check.name)
    }
    others = [outcome.get("passed") for name, outcome in run.outcomes.items() if name not in task.labels]
    if False in verdicts.values() or False in others:
        return False
    if None not in verdicts.values():
        return True
    # A check that the run's harness dropped has no recorded value, but a replay gives one.
    with suppress(TaskError):
        if evidence.laboratories:
            return not await evidence.failed_after(run.calls)
    return None


def patch(paths: Iterable[str | Path], output: Path, options: GymPatchOptions) -> Patch:
    entries, _ = select_entries(paths, options)
    output = Path(os.path.abspath(output))
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise UsageError(f"{output} is not empty; name a new folder, so that nothing is overwritten")
    work = partial(_repair_all, entries, options, Recordings(options.runs, entries))
    repaired: list[_Repaired] = list(host_inline(work, nullcontext))
    root, by_file = Path(os.path.commonpath([entry.path.parent for entry in entries])), defaultdict(list)
    for each in repaired:
        by_file[each.entry.path].append(each)
    for file, own in by_file.items():
        _write_copy(file, output / file.relative_to(root), own)
    diff = write_file(output / "changes.diff", "".join(line for each in repaired for line in _diff(each)))
    notes = list(dict.fromkeys(each.note for each in repaired if each.note))
    tasks = {each.entry.name: each.kinds for each in repaired if each.kinds}
    return Patch(
        output=str(output),
        diff=str(diff),
        tasks=len(repaired),
        repaired=tasks,
        waterfall=_waterfall(repaired),
        notes=notes,
    )


def _diff(repaired: _Repaired) -> Iterable[str]:
    old, new = (
        (json.dumps(r, indent=2, ensure_ascii=False, default=str) + "\n").splitlines(True)
        for r in (repaired.before, repaired.after)
    )
    return difflib.unified_diff(old, new, f"a/{repaired.entry.name}", f"b/{repaired.entry.name}")


def _write_copy(source: Path, target: Path, repaired: Sequence[_Repaired]) -> None:
    if repaired[0].entry.fault:
        write_file(target, source.read_bytes())
        return
    rows = [_in_its_own_form(each) for each in repaired]
    if source.suffix == ".parquet":
        import pyarrow.parquet

        target.parent.mkdir(parents=True, exist_ok=True)
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows, pyarrow.parquet.read_schema(source)), target)
    elif source.suffix == ".jsonl":
        write_file(target, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    else:
        write_file(
            target, json.dumps(rows if len(read_rows(source)) > 1 else rows[0], indent=2, ensure_ascii=False) + "\n"
        )


def _in_its_own_form(repaired: _Repaired) -> Json:
    original, record = repaired.entry.record, copy.deepcopy(repaired.after)
    if not record:
        return original
    task = repaired.entry.task()
    for server, raw in zip(task.servers, record["gym_servers_config"], strict=True):
        # A seed that was found above the original would not be found above the copy.
        if (seed := seed_path(task, server)) and not os.path.isfile(server.seed):
            raw["seed_database_file"] = str(seed)
    return {
        key: json.dumps(value) if key in _LISTS and isinstance(original.get(key), str) else value
        for key, value in record.items()
    }


def _waterfall(repaired: Sequence[_Repaired]) -> list[Stage]:
    """Each task weighs the same. A run that only a new one can decide keeps its recorded outcome."""
    with_runs = [each for each in repaired if each.passes]
    stages: list[Stage] = []
    for step, kind in enumerate(("as recorded", *REPAIRS) if with_runs else ()):
        shares, open_tasks = [], Counter[str]()
        for each in with_runs:
            known = [next(passed for passed in passes[step::-1] if passed is not None) for passes in each.passes]
            shares.append(sum(known) / len(known))
            open_tasks[each.entry.name] += sum(p[step] is None and p[step - 1] is not None for p in each.passes)
        score = 100 * sum(shares) / len(shares)
        gain = score - stages[-1].score if stages else score
        stages.append(
            Stage(repair=kind, score=score, points=gain, tasks=len(shares), needs_a_new_run=list(+open_tasks))
        )
    return stages
