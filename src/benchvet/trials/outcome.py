"""How a trial ended, and why."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal, Self

Status = Literal["scored", "unscored", "errored"]
VERIFIER_LOG = "verifier/test-stdout.txt"


class Kind(StrEnum):
    TASK = "task"
    SANDBOX = "sandbox"
    BUILD = "build"
    MISSING_FILE = "missing-file"
    START = "start"
    PACKAGE_GONE = "package-gone"
    NOT_FOUND = "not-found"
    NETWORK = "network"
    INSTALL = "install"
    MISSING_TOOL = "missing-tool"
    TIME_LIMIT = "time-limit"
    MEMORY = "memory"
    DISK = "disk"
    NO_REWARD = "no-reward"
    BAD_REWARD = "bad-reward"
    AMBIGUOUS_REWARD = "ambiguous-reward"
    TESTS_FAILED = "tests-failed"
    TESTS_CUT_SHORT = "tests-cut-short"
    AGENT = "agent"
    MODEL_LIMIT = "model-limit"
    PROVIDER = "provider"
    RATE_LIMIT = "rate-limit"
    AUTH = "auth"
    NOT_KEPT = "not-kept"
    RUNNER = "runner"
    SERVER = "server"
    REVIEW = "review"


_WORDS = {
    Kind.TASK: "the task can't run",
    Kind.SANDBOX: "benchvet's sandbox failed",
    Kind.BUILD: "the image build failed",
    Kind.MISSING_FILE: "the image build needs a file that is missing",
    Kind.START: "the environment did not start",
    Kind.PACKAGE_GONE: "a package version is gone",
    Kind.NOT_FOUND: "a download was not found (404)",
    Kind.NETWORK: "the network failed",
    Kind.INSTALL: "a tool could not be installed",
    Kind.MISSING_TOOL: "a tool is missing",
    Kind.TIME_LIMIT: "time limit",
    Kind.MEMORY: "out of memory",
    Kind.DISK: "the disk is full",
    Kind.NO_REWARD: "no reward",
    Kind.BAD_REWARD: "invalid reward",
    Kind.AMBIGUOUS_REWARD: "ambiguous reward",
    Kind.TESTS_FAILED: "tests failed",
    Kind.TESTS_CUT_SHORT: "the tests did not finish",
    Kind.AGENT: "the agent's program failed",
    Kind.MODEL_LIMIT: "the model refused, or reached a limit of its own",
    Kind.PROVIDER: "the model's provider failed",
    Kind.RATE_LIMIT: "the model's provider limited the rate",
    Kind.AUTH: "the model's provider refused the key or the account",
    Kind.RUNNER: "the runner failed",
    Kind.SERVER: "the gym's server failed",
    Kind.REVIEW: "the review failed",
    Kind.NOT_KEPT: "it can't be graded again",
}


@dataclass(frozen=True)
class Cause:
    kind: Kind
    detail: str
    """Quotes the deciding line of the log, where there is one."""
    phase: str = ""

    def __str__(self) -> str:
        return f"{_WORDS[self.kind]}{f' in the {self.phase}' if self.phase else ''}: {self.detail}"


@dataclass(frozen=True)
class Outcome:
    status: Status
    reward: float | None = None
    cause: Cause | None = None
    passed: bool = False
    rewards: Mapping[str, float] = field(default_factory=dict)
    failed_tests: tuple[str, ...] = ()
    trouble: Kind | None = None
    """What kept the verifier from a verdict of its own, whoever's fault that was."""
    is_undecided: bool = False
    """Whether it is unscored only for want of a control, which another trial of the task may supply."""
    own_tools: frozenset[str] = frozenset()
    """Of a reference: the verifier's tools that it is the task's job to supply."""
    installs: Literal["kept", "real"] = "real"
    """Whether the verifier's tools came from an earlier install."""
    agent_is_root: bool | None = None
    agent_exit_code: int | None = None
    agent_timed_out: bool = False
    left_processes: bool = False
    unenforced: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    timings: Mapping[str, float] = field(default_factory=dict)
    logs: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """By their paths under /logs."""

    def log(self, prefix: str) -> str:
        return "\n".join(data.decode(errors="replace") for name, data in self.logs.items() if name.startswith(prefix))

    def unscored(self, cause: Cause, *, is_undecided: bool = False) -> Self:
        """An undecided one keeps its `rewards`."""
        rewards = self.rewards if is_undecided else {}
        ending = replace(self, status="unscored", reward=None, rewards=rewards, passed=False, cause=cause)
        return replace(ending, is_undecided=is_undecided)

    def failed(self, cause: Cause, reward: float) -> Self:
        return replace(self, status="scored", reward=reward, rewards={"reward": reward}, passed=False, cause=cause)

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def __str__(self) -> str:
        ending = self.status if self.reward is None else f"reward {self.reward:g}"
        return f"{ending} ({self.cause})" if self.cause else ending
