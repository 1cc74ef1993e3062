"""One attempt at a gym's task, on databases of its own."""

import json
import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from benchvet.agents.trajectory import LINES, Trajectory
from benchvet.errors import TaskError
from benchvet.gyms.format.loading import Entry
from benchvet.gyms.format.model import GymTask
from benchvet.gyms.options import GymRunOptions
from benchvet.gyms.runs.grading import Verdict, grade
from benchvet.gyms.runs.recorded import RECORD, Recordings, ToolCall, replay
from benchvet.gyms.server.connection import Gym, ServerError, open_gym
from benchvet.gyms.server.replies import Reply
from benchvet.jobs.plan import Unit
from benchvet.jobs.scheduler import Context, Finished
from benchvet.models.settings import ModelError, ModelSettings, Usage
from benchvet.runs.trial_result import TrialResult, outcome_fields
from benchvet.trials.outcome import Cause, Kind, Outcome


async def run_entry(
    entry: Entry, options: GymRunOptions, recordings: Recordings, unit: Unit, context: Context
) -> Finished:
    started_at, started = datetime.now(UTC), time.monotonic()
    attempt = _Attempt(options, recordings, Trajectory(context.job.draft_folder(unit) / LINES, str))
    try:
        outcome = await attempt.run(entry.task(), unit.attempt)
    except ModelError as error:
        outcome = Outcome("errored", cause=Cause(Kind(error.kind), error.detail))
    except TaskError as error:
        outcome = Outcome(
            "errored", cause=Cause(Kind.SERVER if isinstance(error, ServerError) else Kind.TASK, str(error))
        )
    except Exception as error:  # One odd task must not end the run of the others.
        outcome = Outcome("errored", cause=Cause(Kind.SANDBOX, repr(error)))
    if outcome.status == "errored" and attempt.has_acted:
        outcome = replace(outcome, status="unscored")
    result = TrialResult(
        id=unit.id,
        task=entry.name,
        attempt=unit.attempt,
        agent=options.agent,
        model=options.model,
        control=options.agent == "nop",
        rules="gym",
        task_path=f"{entry.path}#{entry.name}",
        started_at=started_at,
        tool_calls=len(attempt.calls),
        notes=outcome.notes,
        timings={"total": round(time.monotonic() - started, 4)},
        **attempt.known,
        **outcome_fields(outcome),
    )
    return Finished(result, attempt.files(result), result.cause if result.cause_kind == Kind.AUTH else None)


@dataclass
class _Attempt:
    options: GymRunOptions
    recordings: Recordings
    trajectory: Trajectory
    calls: list[ToolCall] = field(default_factory=list)
    response: str = ""
    has_acted: bool = False
    known: dict[str, Any] = field(default_factory=dict)
    outcomes: dict[str, Any] = field(default_factory=dict)

    async def run(self, task: GymTask, attempt: int) -> Outcome:
        self.known |= {"task_digest": task.digest, "category": task.domain}
        if task.from_a_run:
            raise TaskError("a recorded result lacks the task's tools and headers; name the task's own file")
        model = self.options.settings_of(self.options.model)
        self.trajectory.add("user_message", text=task.user_prompt)
        async with open_gym(task, self.options) as gym:
            if model:
                await self._converse(task, gym, model)
            elif self.options.agent != "nop":
                await self._replay(task, gym, attempt)
            self.has_acted = True
            judge = self.options.settings_of(self.options.reviewer) or model
            verdicts = await grade(task, gym, self.calls, self.response, judge)
        for label, check in zip(task.labels, task.checks, strict=True):
            if verdict := verdicts.get(label):
                about = {"query": check.query, "expected": check.expected, "comparison_type": check.comparison}
                self.outcomes[label] = {**about, **vars(verdict)}
        skipped = [f"{label} is not counted: its server is unknown" for label in task.labels if label not in verdicts]
        return replace(_outcome(verdicts), notes=tuple(skipped))

    def _note(self, call: ToolCall) -> None:
        self.calls.append(call)
        status, content = "failed" if call.reply.is_error else "completed", [{"type": "text", "text": call.reply.text}]
        about = {"name": call.tool, "kind": "other", "title": call.tool, "status": status, "content": content}
        self.trajectory.add("tool_call", tool_call_id=f"call-{len(self.calls)}", raw_input=call.arguments, **about)

    async def _replay(self, task: GymTask, gym: Gym, attempt: int) -> None:
        runs = [run for run in self.recordings.of(task) if not run.crash]
        if not (runs := [run for run in runs if run.passed] or runs):
            raise TaskError("there is no recorded run of this task")
        run = runs[(attempt - 1) % len(runs)]
        for call in await replay(run.calls, gym):
            self._note(call)
        self.response = run.response

    async def _converse(self, task: GymTask, gym: Gym, model: ModelSettings) -> None:
        from benchvet.models.client import connect

        offered = {name: gym.tools[name][0] for name in task.offered(gym.tools)}
        tools = [
            {"type": "function", "function": {"name": name, "description": tool.description, "parameters": tool.schema}}
            for name, tool in offered.items()
        ]
        messages: list[Any] = [{"role": "system", "content": task.system_prompt}] * bool(task.system_prompt)
        messages.append({"role": "user", "content": task.user_prompt})
        async with connect(model) as client:
            for _ in range(model.max_steps):
                try:
                    message = await client.answer(messages, tools)
                except ModelError:
                    if not client.relay.limit:
                        raise
                    self.known["stop_reason"] = client.relay.limit
                    return
                self.known["usage"], self.response = client.relay.usage, message.content or ""
                messages.append(message.model_dump(exclude_none=True))
                if self.response:
                    self.trajectory.add("agent_message", text=self.response)
                if not message.tool_calls:
                    self.known["stop_reason"] = client.relay.limit or "end_turn"
                    return
                for asked in message.tool_calls:
                    reply = await self._call(
                        gym, asked.function.name, asked.function.arguments, asked.function.name in offered
                    )
                    messages.append({"role": "tool", "tool_call_id": asked.id, "content": reply.text})
        self.known["stop_reason"] = "max_steps"

    async def _call(self, gym: Gym, tool: str, text: str, is_offered: bool) -> Reply:
        """A call that never reaches the server is not recorded, so that no replay or check counts it."""
        try:
            arguments = dict(json.loads(text or "{}"))
        except (ValueError, TypeError):
            return Reply("Error: the arguments are not a JSON object", True)
        if not is_offered:
            return Reply(f"Error: there is no tool {tool}", True)
        self._note(ToolCall(tool, arguments, await gym.call(tool, arguments)))
        return self.calls[-1].reply

    def files(self, result: TrialResult) -> dict[str, bytes]:
        run = {
            "tool_results": [call.stored() for call in self.calls],
            "model_response": self.response,
            "verification_results": self.outcomes,
            "overall_success": result.passed,
            "error": result.cause if result.status == "errored" or not self.outcomes else None,
        }
        record = {"format_version": result.format_version, "benchmark_config": {"task": result.task}, "runs": [run]}
        about = {"name": "benchvet-gym", "version": "1", "model_name": result.model}
        steps = self.trajectory.files(about, result.usage or Usage()) if self.trajectory.events else {}
        return {RECORD: json.dumps(record, indent=1).encode(), **steps}


def _outcome(verdicts: dict[str, Verdict]) -> Outcome:
    """A broken check says nothing of the agent, but a sound one that fails decides all the same."""
    failed = tuple(label for label, verdict in verdicts.items() if not verdict.passed and not verdict.error)
    broken = [f"{label}: {verdict.error}" for label, verdict in verdicts.items() if verdict.error]
    if not failed and (broken or not verdicts):
        return Outcome(
            "unscored", cause=Cause(Kind.NO_REWARD, "; ".join(broken) or "the task has no check that counts")
        )
    share = sum(verdict.passed for verdict in verdicts.values()) / len(verdicts)
    gave = ", ".join(f"{label} gave {str(verdicts[label].actual)[:60]}" for label in failed[:5])
    cause, reward = Cause(Kind.TESTS_FAILED, gave) if failed else None, float(not failed)
    return Outcome("scored", reward, cause, not failed, {"reward": reward, "checks": share}, failed)
