"""Other machines that a task might run on. What the task itself pins is left as it is."""

import math
import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from benchvet.audit.engine.asker import Asker
from benchvet.sandbox import disguises
from benchvet.sandbox.protocol import Entry, Sandbox
from benchvet.trials import warm

_FAKETIME, _LOCALES = "/benchvet/libfaketime.so", "/benchvet/locales"
_WEDNESDAY, _SUNDAY = 2, 6


@dataclass(frozen=True)
class Host:
    aspect: str
    description: str
    env: Mapping[str, str] = field(default_factory=dict)
    files: Sequence[Entry] = ()
    cpus: int | None = None


def trial_changes(asker: Asker, hosts: Sequence[Host]) -> dict[str, Any]:
    """The conditions of a trial on a machine that differs in all these ways."""
    env = {name: value for host in hosts for name, value in host.env.items()}
    if "FAKETIME" in env:
        # Certificates and package lists expire, so installers keep the true clock.
        env["PATH"] = warm.shimmed_path({**asker.image.env, **asker.task.config.environment.env}["PATH"])

    async def disguise(sandbox: Sandbox) -> None:
        await sandbox.put(entry for host in hosts for entry in host.files)
        if "FAKETIME" in env:
            library = await disguises.faketime_library(asker.image.architecture)
            await sandbox.put([Entry(_FAKETIME, stat.S_IFREG | 0o755, library)])
            await warm.put_shims(sandbox, asker.task, asker.image)

    cpus = next((host.cpus for host in hosts if host.cpus), None)
    return {**asker.patience(), "env": env, "before_start": (disguise,), "visible_cpus": cpus}


def is_pinned(asker: Asker, *names: str) -> bool:
    return any(name in asker.image.env or name in asker.task.config.environment.env for name in names)


def with_seed(seed: int) -> Host:
    return Host("hash seed", f"PYTHONHASHSEED={seed}", {"PYTHONHASHSEED": str(seed)})


def with_clock(seconds: int) -> Host:
    env = {
        "LD_PRELOAD": _FAKETIME,
        "FAKETIME": f"{seconds:+d}",
        "NO_FAKE_STAT": "1",
    }
    return Host("date", f"the date set to {date.today() + timedelta(seconds=seconds)}", env)


def future_dates() -> Iterator[Host]:
    """Another year, month, day of the week and half of the day."""
    for days, weekday, hours in ((400, _SUNDAY, 0), (190, _WEDNESDAY, 12)):
        days += (weekday - date.today().weekday() - days) % 7
        yield with_clock((days * 24 + hours) * 3600)


def past_dates() -> Iterator[Host]:
    """When a task that fails today may have been written."""
    return (with_clock(-days * 86400) for days in (3, 30, 120, 240, 365, 550, 730, 1095))


async def time_zones(asker: Asker) -> list[Host]:
    zone = await asker.untouched.stat("/etc/localtime")
    if is_pinned(asker, "TZ") or (zone and not zone.path.endswith(("UTC", "UCT", "/etc/localtime"))):
        return []
    # These rules need no zone files, and at any hour one of them is on another date than UTC.
    return [Host("time zone", f"TZ={rule} ({name})", {"TZ": rule}) for rule, name in _ZONES]


_ZONES = (("EAST-13:45", "UTC+13:45"), ("WEST+11", "UTC-11"))


def locales(asker: Asker) -> list[Host]:
    if is_pinned(asker, "LANG", "LC_ALL"):
        return []
    if not disguises.has_locales():
        asker.log.notes.append(f"{disguises.LOCALE} was not tried, since this machine has no locale sources")
        return [Host("locale", "LANG=C.UTF-8", {"LANG": "C.UTF-8"})]
    env = {"LANG": disguises.LOCALE, "LOCPATH": _LOCALES}
    return [Host("locale", f"LANG={disguises.LOCALE}", env, disguises.locale_entries(_LOCALES))]


def cpu_counts(asker: Asker) -> list[Host]:
    """Never fewer than the task asks for. `nproc` believes OMP_NUM_THREADS, which shows it more than there are."""
    here, fewest = os.cpu_count() or 1, math.ceil(asker.task.config.environment.cpus or 1)
    most = max(here, fewest) * 2 + 3

    def host(cpus: int) -> Host:
        env = (
            {} if is_pinned(asker, "OMP_NUM_THREADS") else {"OMP_NUM_THREADS": str(cpus), "OMP_WAIT_POLICY": "passive"}
        )
        return Host("CPU count", f"{cpus} CPU{'s' * (cpus > 1)}", env, cpus=cpus)

    return [host(fewest), host(most)] if fewest < here else [host(most)]
