"""Scripts that do the reference's work, all but one part that is no file's content."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from benchvet.audit.engine import scripts
from benchvet.audit.evidence.gathering import Evidence
from benchvet.audit.spec import cues
from benchvet.audit.spec.requirements import Requirement

_MOST_OF_A_KIND = 6
_KEPT = "/tmp/benchvet-git"
_STOP_NEWCOMERS = """for process in /proc/[0-9]*; do
  case " $before " in *" $process "*) ;; *) kill -9 "${process#/proc/}" 2>/dev/null || : ;; esac
done"""


@dataclass(frozen=True)
class Undone:
    part: str
    description: str
    script: bytes
    requirement: Requirement | None
    """One that may ask for the part."""


def undone_parts(evidence: Evidence, solve: str) -> Iterator[Undone]:
    work, spec, files = evidence.work, evidence.spec, evidence.materials.files

    def undone(part: str, description: str, requirement: Requirement | None, *steps: str) -> Undone:
        return Undone(part, description, scripts.script(f"The solution, with {description}.", *steps), requirement)

    named = [part.name for part in work.of_kind("deletion") if part.name in files and spec.names_file(part.name)]
    for path in named[:_MOST_OF_A_KIND]:
        passage = spec.about(path)
        if (asking := passage.says_by_name(cues.REMOVING)) and not passage.is_optional():
            yield undone(path, f"{path} still there", asking, solve, scripts.write_file(path, files[path]))
    for part in work.of_kind("git state")[:_MOST_OF_A_KIND]:
        folder = shlex.quote(f"{part.name.rstrip('/')}/.git")
        keep, put_back = f"[ ! -e {folder} ] || cp -a {folder} {_KEPT}", f"[ ! -e {_KEPT} ] || mv {_KEPT} {folder}"
        description = f"the git state of {part.name} as it was"
        yield undone(str(part), description, spec.says(cues.ABOUT_GIT), keep, solve, f"rm -rf {folder}", put_back)
    if work.of_kind("service"):
        yield undone("service", "its service stopped", None, "before=$(echo /proc/[0-9]*)", solve, _STOP_NEWCOMERS)
