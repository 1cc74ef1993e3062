"""Fetch a benchmark at a pinned commit. A checkout that is already there is verified, and never changed."""

import hashlib
import re
import shutil
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from benchvet.cache import cache_dir
from benchvet.documents import MAX_DATA_BYTES, parse_json, read_json
from benchvet.errors import TaskError, UsageError, describe_invalid
from benchvet.records import Record
from benchvet.tasks import files
from benchvet.tasks.history import git

_KNOWN = {
    "terminal-bench@2.0": "https://github.com/laude-institute/terminal-bench-2@69671fbaac6d67a7ef0dfec016cc38a64ef7a77c",
    "skillsbench@1.1": "https://github.com/benchflow-ai/skillsbench@b63b7b2850226b6aa4fb5929a8c1ac7bc4d9a6af",
}
_URL = re.compile(r"(?:https?|ssh|git|file)://\S+|\w[\w.-]*@[\w.-]+:\S+|[/.].*")
_COMMIT = re.compile(r"[0-9a-f]{40}")


class _Listed(Record):
    path: str
    git_url: str | None = None
    git_commit_id: str | None = None
    digest: str | None = None


class _Dataset(Record):
    name: str
    version: str | float
    tasks: list[_Listed]


@dataclass(frozen=True)
class Fetched:
    paths: list[Path]
    note: str


def fetch_dataset(reference: str, registry: str | None) -> Fetched:
    name, _, version = reference.rpartition("@") if "@" in reference else (reference, "", "")
    if _URL.fullmatch(name) and version:
        folder, commit = _checkout(name, version)
        return Fetched([folder], f"{re.sub(r'//[^/@]*@', '//', name)} at {commit}")
    datasets = [each for each in _read_registry(registry) if each.name == name] if registry else []
    if chosen := [each for each in datasets if str(each.version) == version or not version]:
        dataset = max(
            chosen, key=lambda each: (each.version == "head", list(map(int, re.findall(r"\d+", str(each.version)))))
        )
        return _from_registry(dataset, Path(registry or "").absolute().parent)
    if known := next((url for key, url in _KNOWN.items() if reference in (key, key.partition("@")[0])), None):
        return fetch_dataset(known, None)
    choices = ", ".join([*(f"{each.name}@{each.version}" for each in datasets), *_KNOWN])
    raise UsageError(
        f"unknown dataset {reference!r}: give GIT_URL@REF, one of {choices}, or a --registry that lists it"
    )


def _read_registry(place: str) -> list[_Dataset]:
    try:
        if not re.match(r"https?://", place):
            return TypeAdapter(list[_Dataset]).validate_python(read_json(place))
        with urllib.request.urlopen(place, timeout=60) as answer:
            text = answer.read(MAX_DATA_BYTES).decode("utf-8-sig", errors="replace")
        return TypeAdapter(list[_Dataset]).validate_python(parse_json(text, place))
    except OSError as error:
        raise UsageError(f"{place} can't be read: {error}") from None
    except ValidationError as error:
        raise UsageError(f"{place} is not a registry of datasets: {describe_invalid(error)[:300]}") from None


def _from_registry(dataset: _Dataset, beside: Path) -> Fetched:
    sources = dict.fromkeys((task.git_url, task.git_commit_id) for task in dataset.tasks)
    checkouts = {(url, ref): _checkout(url, ref or "HEAD") if url else (beside, "") for url, ref in sources}
    paths = []
    for task in dataset.tasks:
        try:
            paths.append(path := files.inside(checkouts[task.git_url, task.git_commit_id][0], task.path))
            if task.digest and task.digest not in (
                files.digest(path, as_benchflow=True),
                files.harbor_digest(path).partition(":")[2],
            ):
                raise TaskError("it does not have the digest that the registry gives")
        except (TaskError, OSError) as error:
            raise UsageError(f"{task.path} of {dataset.name}@{dataset.version}: {error}") from None
    commits = ", ".join(commit for _, commit in checkouts.values() if commit)
    verified = f"{sum(bool(task.digest) for task in dataset.tasks)} of {len(paths)} digests verified"
    return Fetched(paths, f"{dataset.name}@{dataset.version}{f' at {commits}' if commits else ''}; {verified}")


def _checkout(url: str, ref: str) -> tuple[Path, str]:
    if not _URL.fullmatch(url) or not re.fullmatch(r"\w[\w./+-]*", ref):
        raise UsageError(f"{url}@{ref} is not a git repository and a reference")
    url, parent = str(Path(url).absolute()) if url[0] == "." else url, cache_dir() / "datasets"
    parent.mkdir(parents=True, exist_ok=True)
    commit = ref if _COMMIT.fullmatch(ref) else _resolve(parent, url, ref)
    name = re.sub(r"\W+", "-", url.rstrip("/").removesuffix(".git").rpartition("/")[2])
    folder = parent / f"{hashlib.sha256(url.encode()).hexdigest()[:8]}-{commit[:12]}" / name
    with FileLock(parent / "lock"):
        if not folder.exists():
            shutil.rmtree(draft := parent / "draft", ignore_errors=True)
            git(parent, "init", "--quiet", "draft")
            git(draft, "fetch", "--quiet", "--depth=1", "--no-write-fetch-head", "--", url, commit)
            git(draft, "-c", "core.autocrlf=false", "checkout", "--quiet", "--detach", commit)
            folder.parent.mkdir(exist_ok=True)
            draft.rename(folder)
    changes = git(folder, "--no-optional-locks", "status", "--porcelain", "--ignored").splitlines()
    if changes or git(folder, "rev-parse", "HEAD").strip() != commit:
        what = f"{changes[0][3:]} differs" if changes else "it is at another commit"
        raise UsageError(
            f"the checkout {folder} is no longer {commit}: {what}. Remove it, or name its path to use it as it is"
        )
    return folder, commit


def _resolve(folder: Path, url: str, ref: str) -> str:
    listed = dict(line.split()[::-1] for line in git(folder, "ls-remote", "--", url, ref, f"{ref}^{{}}").splitlines())
    for name in (f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}", ref):
        if name in listed:
            return listed[name]
    raise UsageError(f"{url} has no branch or tag {ref!r}; a commit must be given in full")
