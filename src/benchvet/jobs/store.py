"""A job's folder: its plan, and a folder for each unit that appears whole or not at all."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock, Timeout

from benchvet.errors import UsageError
from benchvet.jobs.plan import FORMAT_VERSION, Plan, Unit
from benchvet.options.common import JobOptions
from benchvet.records import Record

R = TypeVar("R", bound=Record)
_PLAN, _RESULT, _SPOILED = "plan.json", "result.json", "spoiled"
_UNIT_FOLDERS = {"run": "trials", "audit": "tasks"}


@dataclass(frozen=True)
class Job:
    folder: Path
    plan: Plan

    @classmethod
    def create(cls, plan: Plan, options: JobOptions, files: Mapping[str, bytes] | None = None) -> Self:
        """The plan comes last, since it is what makes a folder a job."""
        try:
            job = cls(new_folder(options), plan)
            (job.folder / _UNIT_FOLDERS[plan.kind]).mkdir(exist_ok=True)
            for name, data in {**(files or {}), _PLAN: plan.to_json()}.items():
                job.write(name, data, durable=True)
        except OSError as error:
            raise UsageError(f"the job's folder can't be made: {error}") from None
        return job

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        folder = Path(os.path.abspath(folder))
        if not is_job(folder):
            raise UsageError(f"{folder} is not a job: it has no {_PLAN}")
        return cls(folder, read_record(folder / _PLAN, Plan))

    def unit_folder(self, unit: Unit) -> Path:
        return self.folder / _UNIT_FOLDERS[self.plan.kind] / unit.id

    def pending(self) -> list[Unit]:
        return [unit for unit in self.plan.units if not (self.unit_folder(unit) / _RESULT).exists()]

    def results(self, kind: type[R]) -> list[R]:
        folders = (self.unit_folder(unit) for unit in self.plan.units)
        return [read_result(folder, kind) for folder in folders if os.path.exists(f"{folder}/{_RESULT}")]

    def spoiled(self, kind: type[R]) -> list[R]:
        return [read_result(path.parent, kind) for path in sorted(self.folder.glob(f"{_SPOILED}/*/{_RESULT}"))]

    def draft_folder(self, unit: Unit) -> Path:
        """Holds what a unit writes while it runs."""
        return self.unit_folder(unit).with_name(f".{unit.id}")

    def set_aside(self, unit: Unit, folder: Path) -> None:
        """Keep an attempt that does not count."""
        (self.folder / _SPOILED).mkdir(exist_ok=True)
        names = (self.folder / _SPOILED / f"{unit.id}.{number}" for number in count(1))
        folder.rename(next(name for name in names if not name.exists()))

    def set_aside_drafts(self) -> None:
        for unit in self.pending():
            if self.draft_folder(unit).exists():
                (self.draft_folder(unit) / _RESULT).unlink(missing_ok=True)
                self.set_aside(unit, self.draft_folder(unit))

    def set_aside_results(self, folders: Iterable[str | None]) -> None:
        chosen = set(folders)
        for unit in self.plan.units if chosen else ():
            if str(self.unit_folder(unit)) in chosen:
                self.set_aside(unit, self.unit_folder(unit))

    def sound_results(self) -> dict[str, dict[str, Any]]:
        """By unit. One that a power cut has torn is set aside, so that it is run again."""
        results = {}
        for unit in self.plan.units:
            try:
                results[unit.id] = dict(json.loads((self.unit_folder(unit) / _RESULT).read_bytes()))
            except (FileNotFoundError, ValueError, TypeError):
                with suppress(FileNotFoundError):
                    (self.unit_folder(unit) / _RESULT).rename(self.unit_folder(unit) / f"{_RESULT}.torn")
                if self.unit_folder(unit).exists():
                    self.set_aside(unit, self.unit_folder(unit))
        return results

    def store(self, unit: Unit, result: Record, files: Mapping[str, bytes], *, durable: bool = False) -> None:
        """A result that is cheap to get again is not worth waiting for the disk."""
        draft = self.draft_folder(unit)
        for name, data in {**files, _RESULT: result.to_json()}.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            _write(draft / name, data, durable)
        draft.rename(self.unit_folder(unit))

    def write(self, name: str, data: bytes, *, durable: bool = False) -> None:
        _write(self.folder / f".{name}", data, durable)
        (self.folder / f".{name}").rename(self.folder / name)

    def claimed(self) -> AbstractContextManager[None]:
        return claim(self.folder)


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    if not os.access(folder, os.W_OK):
        raise UsageError(f"{folder} is read-only; copy it to go on with it, or read it with `results` or `report`")
    try:
        with FileLock(folder / ".lock", blocking=False):
            yield
    except Timeout:
        raise UsageError(f"{folder} is being run by another process") from None


def _write(path: Path, data: bytes, durable: bool) -> None:
    with path.open("wb") as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file)


def is_job(folder: str | Path) -> bool:
    return Path(folder, _PLAN).is_file()


def read_result(folder: Path, kind: type[R]) -> R:
    return read_record(f"{folder}/{_RESULT}", kind, folder=str(folder))


def new_folder(options: JobOptions) -> Path:
    parent = Path(os.path.abspath(options.jobs_dir.expanduser()))
    parent.mkdir(parents=True, exist_ok=True)
    name = options.job_name or datetime.now().strftime("%Y-%m-%d__%H-%M-%S")
    for number in count(1):
        folder = parent / (name if number == 1 else f"{name}-{number}")
        try:
            folder.mkdir()
            break
        except FileExistsError:
            # A kill may have come between the folder and its plan.
            if options.job_name and folder.is_dir() and not any(path.is_file() for path in folder.rglob("[!.]*")):
                break
            if options.job_name:
                raise UsageError(f"{folder} exists; choose another name, or finish it with `benchvet resume`") from None
    return folder


def read_record(path: str | Path, kind: type[R], **more: str) -> R:
    try:
        with open(path, encoding="utf-8-sig") as file:
            values = json.load(file)
        if values["format_version"] > FORMAT_VERSION:
            raise UsageError(f"{path} has format {values['format_version']}, which needs a newer benchvet")
        return kind.model_validate(values | more)
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise UsageError(f"{path} is damaged: {error}") from None
