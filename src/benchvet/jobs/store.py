"""A job's folder: its plan, and a folder for each unit that appears whole or not at all."""

import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Self, TypeVar

from benchvet.errors import UsageError
from benchvet.jobs.options import Options
from benchvet.jobs.plan import FORMAT_VERSION, Plan, Unit
from benchvet.records import Record

R = TypeVar("R", bound=Record)
_PLAN, _RESULT = "plan.json", "result.json"
_UNIT_FOLDERS = {"run": "trials", "audit": "tasks"}


@dataclass(frozen=True)
class Job:
    folder: Path
    plan: Plan

    @classmethod
    def create(cls, plan: Plan, options: Options) -> Self:
        try:
            job = cls(_new_folder(options), plan)
            (job.folder / _UNIT_FOLDERS[plan.kind]).mkdir()
            (job.folder / ".plan").write_bytes(plan.to_json())
            (job.folder / ".plan").rename(job.folder / _PLAN)
        except OSError as error:
            raise UsageError(f"the job's folder can't be made: {error}") from None
        return job

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        folder = Path(os.path.abspath(folder))
        if not (folder / _PLAN).is_file():
            raise UsageError(f"{folder} is not a job: it has no {_PLAN}")
        return cls(folder, _read(folder / _PLAN, Plan))

    def unit_folder(self, unit: Unit) -> Path:
        return self.folder / _UNIT_FOLDERS[self.plan.kind] / unit.id

    def pending(self) -> list[Unit]:
        return [unit for unit in self.plan.units if not (self.unit_folder(unit) / _RESULT).exists()]

    def results(self, kind: type[R]) -> list[R]:
        paths = (self.unit_folder(unit) / _RESULT for unit in self.plan.units)
        return [_read(path, kind) for path in paths if path.exists()]

    def store(self, unit: Unit, result: Record, files: Mapping[str, bytes]) -> None:
        final = self.unit_folder(unit)
        draft = final.with_name(f".{unit.id}")
        shutil.rmtree(draft, ignore_errors=True)
        for name, data in {**files, _RESULT: result.to_json()}.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(data)
        draft.rename(final)


def _new_folder(options: Options) -> Path:
    parent = Path(os.path.abspath(options.jobs_dir.expanduser()))
    parent.mkdir(parents=True, exist_ok=True)
    name = options.job_name or datetime.now().strftime("%Y-%m-%d__%H-%M-%S")
    for number in count(1):
        folder = parent / (name if number == 1 else f"{name}-{number}")
        try:
            folder.mkdir()
            break
        except FileExistsError:
            if options.job_name:
                raise UsageError(f"{folder} exists; choose another name, or finish it with `benchvet resume`") from None
    return folder


def _read(path: Path, kind: type[R]) -> R:
    try:
        values = json.loads(path.read_bytes())
        if values["format_version"] > FORMAT_VERSION:
            raise UsageError(f"{path} has format {values['format_version']}, which needs a newer benchvet")
        return kind.model_validate(values)
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise UsageError(f"{path} is damaged: {error}") from None
