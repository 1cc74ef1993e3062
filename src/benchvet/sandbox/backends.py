"""The kinds of sandbox, by the name that `--sandbox` takes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from benchvet.errors import UsageError
from benchvet.sandbox.native import doctor, host
from benchvet.sandbox.protocol import SandboxError, Work


@dataclass(frozen=True)
class BackendKind:
    host: Callable[[Work, bool], Iterator[Any]]
    requirements: Callable[[], Iterable[doctor.Capability]]


_BACKENDS = {"native": BackendKind(host.host, doctor.requirements)}


def require_backend(name: str) -> BackendKind:
    if name not in _BACKENDS:
        raise UsageError(f"the sandbox {name!r} is not supported: choose {', '.join(_BACKENDS)}")
    if missing := [need for need in _BACKENDS[name].requirements() if not need.available]:
        raise SandboxError(f"the {name} sandbox needs " + "; ".join(f"{need.name} (`{need.fix}`)" for need in missing))
    return _BACKENDS[name]
