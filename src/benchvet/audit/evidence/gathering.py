"""Gather all that the rules read."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace

from benchvet.agents.scripted import nop
from benchvet.audit.engine import open_forks
from benchvet.audit.engine.asker import Asker
from benchvet.audit.evidence.answer import Answer, choose_outputs
from benchvet.audit.evidence.controls import Controls, ControlTrials
from benchvet.audit.evidence.materials import Materials, gather_materials
from benchvet.audit.evidence.trace import Trace, tests_of, watch_grading
from benchvet.audit.evidence.work import Part, Work
from benchvet.audit.spec.corrections import corrections_of
from benchvet.audit.spec.reading import Spec
from benchvet.sandbox.protocol import Image


@dataclass(frozen=True)
class Evidence:
    controls: Controls
    materials: Materials
    spec: Spec
    work: Work
    trace: Trace
    answer: Answer | None
    """None unless the reference passes steadily and an empty workspace does not."""


async def gather(asker: Asker, cleanup: AsyncExitStack) -> tuple[Evidence, Asker]:
    """The asker that comes back knows what the controls earned, and its budget has begun."""
    trials = ControlTrials(asker, cleanup)
    controls = await trials.run()
    asker, materials = trials.asker, await gather_materials(asker)
    spec = Spec.read(asker.task.instruction, materials.documents, corrections_of(asker.task))
    work, trace, answer = trials.works[-1] if trials.works else Work(), Trace(), None
    if trials.works and not work.of_kind("package"):
        # A warm image has them already.
        work = replace(work, parts=[*work.parts, *trials.works[0].of_kind("package")])
    if asker.reference and asker.reference.left_processes:
        work = replace(work, parts=[*work.parts, Part("service", "that the solution leaves running")])
    if controls.is_solved and not asker.nop.passed and trials.works:
        paths = [*materials.own_paths, *work.files]
        fork = None if work.of_kind("service") else trials.snapshot
        if fork:
            outcome, trace = await watch_grading(asker, nop, fork, paths)
            fork = fork if asker.pays(outcome) else None
        if fork and not trace.leaves_processes and open_forks.suits(asker.task, asker.image):
            asker = await _with_open_forks(asker, fork, trace, cleanup)
        if not fork:
            outcome, trace = await watch_grading(asker, asker.oracle, None, paths)
            trace = trace if asker.pays(outcome) else Trace()
        outputs = await asyncio.to_thread(choose_outputs, work, trials.works[0], trace, spec, materials, asker.workdir)
        unheld = [output for output in outputs if output.is_requested and not output.is_held]
        answer = Answer([output for output in outputs if output.is_held], work, trace, unheld, fork)
    asker.budget.allow(asker.case.options.budget - asker.budget.spent)
    return Evidence(controls, materials, spec, work, trace, answer), replace(asker, solved_files=work.contents)


async def _with_open_forks(asker: Asker, fork: Image, trace: Trace, cleanup: AsyncExitStack) -> Asker:
    """The second grading is the first with the libraries loaded, and with the files of another undone."""
    forks = open_forks.OpenForks(asker.case.context.backend, asker.task, fork)
    cleanup.push_async_callback(forks.aclose)
    quick = replace(asker, open_forks=forks)
    for _ in range(2):
        outcome = await quick.search(nop, fork=fork, optional=False, rules="plain", **asker.patience())
        if not asker.pays(outcome) or tests_of(outcome) != trace.tests:
            await forks.aclose()
            return asker
    return quick
