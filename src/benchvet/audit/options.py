"""What a user can set for an audit."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

from benchvet.agents.registry import read_script
from benchvet.findings.codes import Codes
from benchvet.jobs.store import Job
from benchvet.options.common import Options
from benchvet.options.models import Count, Multiplier
from benchvet.records import Record
from benchvet.results.views import Run
from benchvet.trials.conditions import Rules


class AuditChoices(Record):
    """Those of any audit, a gym's included."""

    select: Codes = ()
    ignore: Codes = ()
    baseline: Path | None = None
    keep_list: Path | None = None

    def wants(self, code: str) -> bool:
        return code not in self.ignore and (not self.select or code in self.select)


class AuditOptions(Options, AuditChoices):
    trials: Count = 8
    """Eight runs of a task that fails half the time all agree in 2 of 256 audits."""
    rules: Rules = "plain"
    """For the controls that decide the verdict. Cheats are always tried under plain rules."""
    probes: tuple[Path, ...] = ()
    budget: Multiplier = 900
    """Seconds of searching for each task. The controls and the confirmations are not cut short."""
    reference: Path | None = None
    fresh: bool = False
    changed_since: str | None = None

    def own_files(self) -> list[Path]:
        return [*super().own_files(), *self.probes, *filter(None, [self.reference])]

    def with_files(self, places: Mapping[Path, Path]) -> Self:
        moved = {"probes": tuple(map(places.get, self.probes)), "reference": self.reference and places[self.reference]}
        return super().with_files(places).changed(**moved)

    def located(self) -> Self:
        for probe in self.probes:
            read_script(probe)
        job = self.reference and Path(Run.of(Job.open(self.reference)).folder)
        probes = tuple(probe.expanduser().absolute() for probe in self.probes)
        options = super().located().with_absolute("baseline", "keep_list")
        return options.changed(probes=probes, reference=job, rebuild=self.rebuild or self.fresh)
