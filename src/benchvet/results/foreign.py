"""Read the jobs of Harbor and BenchFlow, and judge their logs as we judge our own."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from benchvet.agents.registry import CONTROLS
from benchvet.documents import read_ends, read_json
from benchvet.errors import UsageError
from benchvet.jobs.store import Job, is_job, read_result
from benchvet.models.settings import Usage
from benchvet.results.views import Run
from benchvet.runs.trial_result import TrialResult, outcome_fields, task_fields
from benchvet.tasks.files import HARBORS_DIGEST
from benchvet.tasks.loading import load_task
from benchvet.tasks.model import TEST_SCRIPT, Task
from benchvet.trials import causes
from benchvet.trials.grading import Grading, judge_reward, reading_of
from benchvet.trials.outcome import VERIFIER_LOG, Cause, Kind, Outcome
from benchvet.trials.reward import reward_from, unclear_mean
from benchvet.trials.verifying import settled

_MAX_DEPTH = 4
_MAX_LOG_BYTES = 1 << 20
# Harbor's exception types and BenchFlow's error categories. The first row that matches decides.
_ERRORS = [
    (Kind.MODEL_LIMIT, "Context(?:Window|Length)|Output(?:Token|Length)|Refusal|ContentPolicy|context_"),
    (Kind.RATE_LIMIT, "RateLimit|UsageLimit|rate_limit"),
    (Kind.AUTH, "Authentication|provider_auth"),
    (Kind.PROVIDER, "Api|Model|NetworkConnection|provider_|api_error"),
    (Kind.NO_REWARD, "RewardFile|verifier_failure"),
    (Kind.BAD_REWARD, "VerifierOutput"),
    (Kind.INSTALL, "AgentSetup|install"),
    (Kind.START, "EnvironmentStart|Healthcheck|sandbox_setup"),
    (Kind.TIME_LIMIT, "(?i)timeout"),
    (Kind.AGENT, "Agent|Exceeded|acp_error|pipe_closed"),
]
_OF_THE_PROVIDER = (Kind.RATE_LIMIT, Kind.AUTH, Kind.PROVIDER)
Json = dict[str, Any]


def open_run(path: str | Path, reward_key: str | None = None) -> Run:
    """A job of any of the three runners. Ours have read their rewards already."""
    folder = Path(os.path.abspath(path))
    if is_job(folder):
        run = Run.of(Job.open(folder))
        if reward_key and run.options.get("reward_key") != reward_key:
            raise UsageError(f"{folder} was graded without --reward-key {reward_key}; give that to `benchvet regrade`")
        return run
    trials, notes, attempts, runner = [], list[str](), Counter[tuple[str, str]](), ""
    for trial_folder, values in _trial_files(str(folder), _MAX_DEPTH, notes):
        runner = "Harbor" if "trial_name" in values else "BenchFlow"
        trial = _from_either(trial_folder, values, reward_key)
        attempts[trial.label, trial.task] += 1
        trials.append(trial.changed(attempt=attempts[trial.label, trial.task]))
    if not trials:
        raise UsageError(f"{folder} is not a job: it has no plan.json, and no trial of Harbor or BenchFlow")
    return Run(str(folder), trials, notes=notes, runner=runner)


def read_trial(folder: Path) -> TrialResult | None:
    """One trial of any of the three runners."""
    values = read_json(folder / "result.json")
    if isinstance(values, dict) and "format_version" in values:
        return read_result(folder, TrialResult)
    return _from_either(str(folder), values, None) if _is_trial(values) else None


def _is_trial(values: Any) -> bool:
    return isinstance(values, dict) and ("trial_name" in values or "rollout_name" in values)


def _from_either(folder: str, values: Json, reward_key: str | None) -> TrialResult:
    try:
        return (_from_harbor if "trial_name" in values else _from_benchflow)(folder, values, reward_key)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UsageError(f"{folder}/result.json is damaged: {error!r}"[:500]) from None


def _trial_files(folder: str, depth: int, notes: list[str]) -> Iterator[tuple[str, Json]]:
    if os.path.isfile(f"{folder}/result.json"):
        values = read_json(f"{folder}/result.json")
        if _is_trial(values):
            yield folder, values
            return
    elif "__" in os.path.basename(folder) and depth < _MAX_DEPTH and os.path.isdir(f"{folder}/verifier"):
        notes.append(f"{os.path.basename(folder)} has no result.json: it did not finish")
    if depth and os.path.isdir(folder) and not is_job(folder):
        for child in sorted(entry.path for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False)):
            yield from _trial_files(child, depth - 1, notes)


@lru_cache(maxsize=4096)
def _task_near(job: str, given: str) -> Task | None:
    """A relative path was relative to where the runner was started, which is usually above the job."""
    for place in (Path.cwd(), *Path(job).parents):
        if (
            given
            and (place / given).is_dir()
            and isinstance(task := load_task(place / given, ignore_compose=True), Task)
        ):
            return task
    return None


def _from_harbor(folder: str, values: Json, reward_key: str | None) -> TrialResult:
    error, agent, tokens = (values.get(key) or {} for key in ("exception_info", "agent_info", "agent_result"))
    kind = error.get("exception_type") or ""
    timed_out = kind == "AgentTimeoutError"
    cause = _cause(kind, error.get("exception_message")) if kind and not timed_out else None
    given = ((values.get("config") or {}).get("task") or {}).get("path") or ""
    task = _task_near(os.path.dirname(folder), given)
    rewards = (values.get("verifier_result") or {}).get("rewards")
    is_invalid = values.get("reward_valid") is False and not kind.startswith(("Reward", "Verifier"))
    is_invalid &= not (cause and cause.kind == Kind.MODEL_LIMIT)
    if is_invalid or (cause and cause.kind in _OF_THE_PROVIDER):
        outcome = Outcome("errored", cause=cause or Cause(Kind.AGENT, "Harbor marked the reward as invalid"))
    else:
        was_graded = bool(values.get("verifier")) or kind.startswith(("Reward", "Verifier"))
        outcome = _judged(folder, rewards, cause, was_graded, task, reward_key, agent.get("name") == "oracle")
    lock = read_json(f"{folder}/lock.json")["task"] if os.path.isfile(f"{folder}/lock.json") else {}
    name = os.path.basename(given.rstrip("/")) or values["task_name"].rpartition("/")[2]
    return TrialResult(
        id=values["trial_name"],
        agent=agent.get("name") or "unknown",
        agent_version=agent.get("version"),
        model=(agent.get("model_info") or {}).get("name"),
        control=agent.get("name") in CONTROLS,
        agent_timed_out=timed_out,
        usage=_usage(tokens, "n_cache_tokens"),
        task_digest=lock.get("digest") and HARBORS_DIGEST + lock["digest"],
        **_common(folder, name, values, outcome, task),
    )


def _from_benchflow(folder: str, values: Json, reward_key: str | None) -> TrialResult:
    settings = read_json(f"{folder}/config.json") if os.path.isfile(f"{folder}/config.json") else {}
    timed_out = "timeout" in (values.get("error_category") or "")
    cause = None
    if values.get("error") and not (timed_out and values.get("rewards")):
        cause = _cause(values.get("error_category") or "", values["error"])
    task = _task_near(os.path.dirname(folder), f"tasks/{values['task_name']}")
    if cause and cause.kind in _OF_THE_PROVIDER:
        outcome = Outcome("errored", cause=cause)
    else:
        if graded := bool(values.get("verifier_error")):
            cause = _cause(values.get("verifier_error_category") or "", values["verifier_error"])
        outcome = _judged(
            folder, values.get("rewards"), cause, graded, task, reward_key, values.get("agent") == "oracle"
        )
    fields = _common(folder, values["task_name"], values, outcome, task)
    if outcome.status == "scored" and isinstance(passed := (values.get("scoring") or {}).get("passed"), bool):
        fields["passed"] = passed
    is_control = (values.get("agent") or "unknown") in CONTROLS
    return TrialResult(
        id=values["rollout_name"],
        agent=(values.get("agent") or "unknown"),
        model=values.get("model"),
        control=is_control,
        skills="without" if values.get("skill_mode") == "no-skill" and not is_control else "with",
        rules="BenchFlow's",
        agent_is_root=is_control or settings.get("sandbox_user") in (None, "root") if settings else None,
        agent_timed_out=timed_out,
        tool_calls=values.get("n_tool_calls"),
        usage=_usage(values.get("agent_result") or {}, "n_cache_read_tokens"),
        task_digest=values.get("task_digest"),
        **fields,
    )


def _common(folder: str, name: str, values: Json, outcome: Outcome, task: Task | None) -> Json:
    started = datetime.fromisoformat(values.get("started_at") or "1970-01-01T00:00Z").astimezone(UTC)
    fields = {"task": name, "task_path": str(task.path) if task else name, "started_at": started, "folder": folder}
    return {**fields, "notes": outcome.notes, **outcome_fields(outcome), **(task_fields(task) if task else {})}


def _usage(tokens: Json, cached: str) -> Usage | None:
    given, output = tokens.get("n_input_tokens") or 0, tokens.get("n_output_tokens") or 0
    usage = Usage(input_tokens=given, cached_tokens=tokens.get(cached) or 0, output_tokens=output)
    return usage if given or output else None


def _cause(name: str, message: str | None) -> Cause:
    kind = next((kind for kind, pattern in _ERRORS if re.search(pattern, name)), Kind.RUNNER)
    if kind == Kind.RUNNER and re.search(r"(?s)compose.* build\b", message or ""):
        return causes.setup_failure(message or "", "image build") or Cause(
            Kind.BUILD, causes.deciding_line(message or "")
        )
    return Cause(kind, f"{name}: {' '.join((message or '').split())[:300]}")


def _judged(
    folder: str,
    rewards: Json | None,
    cause: Cause | None,
    was_graded: bool,
    task: Task | None,
    reward_key: str | None,
    is_reference: bool,
) -> Outcome:
    """No control can be run here, so a trial that met trouble is left for the task's other trials to decide."""
    reading = reading_of(task, reward_key)
    if not rewards and cause and cause.kind == Kind.MODEL_LIMIT:
        return Outcome("unscored").failed(cause, reading.bounds[0])
    if not rewards and not was_graded:
        return Outcome("errored", cause=cause or Cause(Kind.RUNNER, "the trial was not graded"))
    reward = reward_from(rewards, reading) if rewards else cause or Cause(Kind.NO_REWARD, "none was recorded")
    is_full = not isinstance(reward, Cause) and reading.is_full(reward.value)
    logs = {} if is_full else {VERIFIER_LOG: read_ends(f"{folder}/{VERIFIER_LOG}", _MAX_LOG_BYTES)}
    downloads = causes.downloads(task.tests.texts.get(TEST_SCRIPT, "")) if task else True
    grading = judge_reward(Outcome("unscored", logs=logs), reward, reading, downloads)
    if grading.trouble and grading.outcome.cause == grading.trouble:
        return _troubled(grading, is_reference)
    if grading.is_mean and not (is_reference and is_full):
        return grading.outcome.unscored(unclear_mean(grading.outcome.rewards), is_undecided=True)
    return grading.outcome


def _troubled(grading: Grading, is_reference: bool) -> Outcome:
    assert grading.trouble
    is_the_runners = grading.trouble.kind in (Kind.RUNNER, Kind.START)
    return settled(grading, False if is_reference or is_the_runners else None)
