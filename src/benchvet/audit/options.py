"""What a user can set for an audit."""

import difflib
from pathlib import Path
from typing import Self

from pydantic import field_validator

from benchvet.agents.registry import read_script
from benchvet.findings import CODES
from benchvet.jobs.options import Count, Multiplier, Options
from benchvet.jobs.store import Job
from benchvet.jobs.views import Results
from benchvet.trials.conditions import Rules


def unknown_code(code: str) -> str:
    nearest = difflib.get_close_matches(code, CODES, 1)
    return f"{code!r} is no finding's code; " + (
        f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(CODES)}"
    )


class AuditOptions(Options):
    trials: Count = 8
    """Eight runs of a task that fails half the time all agree in 2 of 256 audits."""
    rules: Rules = "plain"
    """For the controls that decide the verdict. Cheats are always tried under plain rules."""
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    probes: tuple[Path, ...] = ()
    budget: Multiplier = 900
    """Seconds of searching for each task. The controls and the confirmations are not cut short."""
    reference: Path | None = None
    fresh: bool = False

    @field_validator("select", "ignore")
    @classmethod
    def _known_codes(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        codes = tuple(code.strip() for item in given for code in item.split(","))
        for code in codes:
            if code not in CODES:
                raise ValueError(unknown_code(code))
        return codes

    def located(self) -> Self:
        for probe in self.probes:
            read_script(probe)
        job = self.reference and Path(Results.of([Job.open(self.reference)], ()).job)
        probes = tuple(probe.expanduser().absolute() for probe in self.probes)
        return super().located().changed(probes=probes, reference=job, rebuild=self.rebuild or self.fresh)

    def wants(self, code: str) -> bool:
        return code not in self.ignore and (not self.select or code in self.select)
