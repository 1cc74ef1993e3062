"""What becomes of a Compose file's bind mounts, since the engine may be on another machine."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HOST_LOGS = Path("/benchvet/host-logs")
MAIN = "main"


@dataclass(frozen=True)
class Bind:
    service: str
    source: Path
    """A path of the task, or one under `HOST_LOGS`."""
    target: str
    read_only: bool


@dataclass
class Mounts:
    copies: list[Bind] = field(default_factory=list)
    """Those that only one service can change."""
    seeds: list[Bind] = field(default_factory=list)
    """What each shared folder starts with."""
    shared: dict[str, list[Bind]] = field(default_factory=dict)
    """By the name of the volume that stands in for the folder."""
    notes: list[str] = field(default_factory=list)

    def volumes_of(self, service: str) -> list[dict[str, Any]]:
        empty = {"type": "volume", "volume": {"nocopy": True}}
        return [
            {**empty, "source": name, "target": bind.target, "read_only": bind.read_only}
            for name, binds in self.shared.items()
            for bind in binds
            if bind.service == service
        ]

    def shares(self, folder: str) -> bool:
        """Whether another service has this folder of the main one."""
        return any(bind.service == MAIN and bind.target == folder for binds in self.shared.values() for bind in binds)


def plan_mounts(binds: Sequence[Bind]) -> Mounts:
    mounts = Mounts()
    for source in dict.fromkeys(bind.source for bind in binds):
        own = [bind for bind in binds if bind.source == source]
        if source.parent == HOST_LOGS:
            # The runner mounts each log folder in the main service, whatever the file says.
            own = list(dict.fromkeys([Bind(MAIN, source, f"/logs/{source.name}", False), *own]))
        writer = next((bind for bind in own if not bind.read_only), None)
        if writer and len(own) > 1 and not source.is_file():
            mounts.shared[f"benchvet-shared-{len(mounts.shared)}"] = own
            mounts.seeds += [writer] if source.exists() else []
        elif source.exists():
            mounts.copies += own
        others = [bind for bind in binds if bind.source.is_relative_to(source) and bind not in own]
        others += own[1:] if source.is_file() else []
        if any(bind.service != own[0].service for bind in others) and not all(b.read_only for b in (*own, *others)):
            mounts.notes.append(f"each service gets its own copy of {source.name}; only whole folders are shared")
    return mounts
