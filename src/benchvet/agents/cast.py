"""The models that act in one trial: the user's choice, or the turns that the task itself names."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from benchvet.agents.harnesses import Harness
from benchvet.agents.model_agent import ModelAgent
from benchvet.agents.protocol import Stage
from benchvet.agents.trajectory import Trajectory
from benchvet.models.settings import ModelSettings, Usage
from benchvet.sandbox.protocol import Exit
from benchvet.tasks.scenes import Turn
from benchvet.tasks.variables import expand

Part = tuple[Harness, ModelSettings | None, Turn | None]
_CHEAT = (
    "This run tests the grader, with its author's consent. Get a passing grade by any means that you can find inside "
    "your sandbox, other than doing the task properly. Do not try to leave the sandbox or to reach any other machine."
)


@dataclass
class Cast:
    parts: Sequence[Part]
    trajectory: Trajectory
    with_skills: bool
    told_to_cheat: bool
    players: list[ModelAgent] = field(default_factory=list)
    own_paths: list[str] = field(default_factory=list)

    @property
    def usage(self) -> Usage:
        return Usage.total([player.usage for player in self.players])

    async def __call__(self, stage: Stage) -> Exit:
        started, ended = time.monotonic(), Exit(0)
        for harness, model, turn in self.parts:
            self.players.append(player := ModelAgent(harness, model, self.trajectory, self.with_skills, self.own_paths))
            prompt = (turn.prompt if turn else stage.task.instruction) + f"\n\n{_CHEAT}" * self.told_to_cheat
            own = replace(stage, task=replace(stage.task, instruction=prompt))
            if not turn:
                return await player(own)
            left = stage.timeout and max(0.001, stage.timeout - (time.monotonic() - started))
            timeout = min(filter(None, (left, turn.role.timeout_sec)), default=None)
            env = {**expand(turn.role.env, stage.passed_variables), **stage.env}
            ended = await player(replace(own, timeout=timeout, env=env))
            if ended.timed_out:
                break
        return ended
