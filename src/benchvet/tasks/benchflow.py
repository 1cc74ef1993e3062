"""BenchFlow's layout: task.md, verifier/ and oracle/."""

import re
from pathlib import Path
from typing import Any

import yaml

from benchvet.documents import within_limits
from benchvet.errors import TaskError
from benchvet.tasks.config import Config
from benchvet.tasks.files import inside, read_text
from benchvet.tasks.model import SOLUTION_SCRIPT, Folder, Task
from benchvet.tasks.rubric import judge_rubric
from benchvet.tasks.scenes import turns_of

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$\n?(.*)", re.DOTALL | re.MULTILINE)
_RESERVED = r"##[ \t]+(prompt|role:.+?|scene:.+?|user-persona)[ \t]*$"

# What each profile changes about a run. The others only describe the task.
_PROFILES: dict[str, dict[str, dict[str, Any]]] = {
    "code-change": {
        "agent": {"timeout_sec": 7200, "network_mode": "no-network"},
        "verifier": {"timeout_sec": 1200, "user": "root"},
        "sandbox": {
            "docker_image": "ubuntu:24.04",
            "network_mode": "no-network",
            "cpus": 4,
            "memory_mb": 8192,
            "storage_mb": 10240,
            "workdir": "/repo",
        },
    },
    "harbor-compatible": {"sandbox": {"cpus": 1, "memory_mb": 2048}},
    "acceptance-live": {},
    "multi-agent": {},
    "leaderboard-local": {},
}


def load(path: Path) -> Task:
    settings, body = _split(path, "task.md")
    tests = _folder(path, settings, "verifier", "tests")
    solution = _folder(path, settings, "oracle", "solution")
    config = Config.model_validate(_expand_shorthands(settings))
    has_solution = inside(path, f"{solution.source.relative_to(path)}/{SOLUTION_SCRIPT}").is_file()
    sections, own = _sections(body) | _prompt_files(path), str(tests.source.relative_to(path))
    strategy, rubric = _strategy(path, f"{own}/verifier.md"), None
    if strategy.get("type") == "llm-judge":
        rubric = judge_rubric(path, f"{own}/{strategy.get('rubric') or 'rubrics/verifier.toml'}", strategy)
    elif config.verifier.type == "llm-judge":
        rubric = judge_rubric(
            path, config.verifier.judge.get("rubric_path") or "tests/rubric.toml", config.verifier.judge
        )
    if config.steps:
        raise TaskError("unsupported: steps in task.md")
    return Task(
        path=path,
        layout="benchflow",
        config=config,
        instruction="\n\n".join(filter(None, [config.agent.prompt_prefix, sections["prompt"]])),
        tests=tests,
        solution=solution if has_solution else None,
        test_command=strategy.get("command"),
        rubric=rubric,
        turns=turns_of(config, sections),
    )


def instruction(path: Path) -> str:
    text = read_text(path, "task.md")
    return _sections(match[2] if (match := _FRONT_MATTER.match(text)) else text)["prompt"]


def _split(path: Path, relative: str) -> tuple[dict[str, Any], str]:
    match = _FRONT_MATTER.match(read_text(path, relative))
    if not match:
        raise TaskError(f"{relative} must start with YAML between two --- lines")
    try:
        # The blank line makes YAML's line numbers those of the file.
        settings = within_limits(yaml.safe_load("\n" + match[1])) or {}
    except (yaml.YAMLError, ValueError) as error:
        raise TaskError(f"{relative} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict):
        raise TaskError(f"the front matter of {relative} must be a map of settings")
    return settings, match[2]


def _folder(path: Path, settings: dict[str, Any], native: str, harbor: str) -> Folder:
    if isinstance(settings.get(native), str):
        return Folder(inside(path, settings.pop(native).strip("/")), (f"/{native}", f"/{harbor}"))
    if (path / harbor).is_dir() and not (path / native).is_dir():
        return Folder(inside(path, harbor), (f"/{harbor}",))
    return Folder(inside(path, native), (f"/{native}", f"/{harbor}"))


def _expand_shorthands(settings: dict[str, Any]) -> dict[str, Any]:
    if "environment" in settings and "sandbox" not in settings:
        settings["sandbox"] = settings.pop("environment")
    defaults = [{"sandbox": {"docker_image": settings.pop("image")}}] if "image" in settings else []
    for key in ("profiles", "profile"):
        names = settings.pop(key, None) or []
        for name in reversed(names if isinstance(names, list) else [names]):
            if not isinstance(name, str) or name not in _PROFILES:
                raise TaskError(f"unsupported: the profile {name!r}")
            defaults.append(_PROFILES[name])
    for layer in defaults:
        for section, values in layer.items():
            if isinstance(given := settings.get(section) or {}, dict):
                settings[section] = values | given
    return settings


def _sections(body: str) -> dict[str, str]:
    preamble, *rest = re.split(f"^{_RESERVED}", body, flags=re.IGNORECASE | re.MULTILINE)
    sections = {"prompt": preamble} | dict(zip(map(str.lower, rest[::2]), rest[1::2], strict=True))
    escaped = re.compile(rf"^\\(?={_RESERVED})", re.IGNORECASE | re.MULTILINE)
    return {name: escaped.sub("", text.strip()) for name, text in sections.items()}


def _prompt_files(path: Path) -> dict[str, str]:
    files = (file for kind in ("role", "scene") for file in path.glob(f"prompts/{kind}.*.md"))
    return {file.stem.replace(".", ":", 1).lower(): read_text(path, f"prompts/{file.name}").strip() for file in files}


def _strategy(path: Path, relative: str) -> dict[str, Any]:
    if not (path / relative).exists():
        return {}
    verifier: Any = _split(path, relative)[0].get("verifier")
    match verifier:
        case {"strategies": dict(strategies)} if strategies:
            name = str(verifier.get("default_strategy") or next(iter(strategies)))
            match strategies.get(name):
                case {"type": "script", "command": str()} | {"type": "llm-judge"}:
                    return dict(strategies[name])
                case {"type": str(kind)} if kind != "script":
                    raise TaskError(f"unsupported: a verifier of type {kind}")
            raise TaskError(f"{relative} gives no command for the strategy {name!r}")
    return {}
