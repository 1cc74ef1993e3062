"""host-dependent: the reward changes with the time zone, date, locale, CPU count or hash seed."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest

from benchvet.agents.protocol import Stage
from benchvet.audit import hosts, proofs
from benchvet.audit.hosts import Host
from benchvet.audit.proving import try_script, with_script
from benchvet.audit.subject import NOT_ASKED, Subject, together
from benchvet.findings import Finding
from benchvet.sandbox.protocol import Exit
from benchvet.tasks.files import texts
from benchvet.trials.outcome import Outcome

_FIXES = {
    "time zone": "Name the time zone wherever a time is converted, or set ENV TZ in the Dockerfile.",
    "date": "State the date that counts as today in the instruction, and use it in the solution and the tests.",
    "locale": "Set ENV LC_ALL in the Dockerfile.",
    "CPU count": "Fix the number of workers, or make the result independent of it.",
    "hash seed": "Sort sets before using their order, or accept any order.",
}
_READS_CLOCK = re.compile(
    r"\btoday\(|now\(|time\.time\(|strftime|(?:gm|local)time\(|\bdate\s+[-+\"']|\$\(date|Date\(|(?i:current_(?:date|time)|'now')"
)
# What a preloaded library can't shift along with the clock: file times, other users' shells, and the build.
_KEEPS_TRUE_TIME = re.compile(
    r"[acm]time\b(?<!strftime)(?<!gmtime)|-newer|-mmin|\bstat |\bsudo\b|\bsu |env -i|openssl|keytool"
)
_SEEDS = range(12)
_SEED_REPEATS = 4


async def check(subject: Subject) -> list[Finding]:
    reference = subject.reference
    if not (reference and subject.trusts(reference) and subject.is_stable):
        return subject.skip("host-dependent", "the reference gives no steady reward")
    if subject.failure_explained:
        return []
    has_clock = await _can_shift_clock(subject)
    dates = list(hosts.future_dates()) if has_clock else []
    aspects = [await hosts.time_zones(subject), dates, hosts.locales(subject), hosts.cpu_counts(subject)]
    if reference.passed:
        # Most tasks depend on nothing, so first change everything at once.
        machines = [[host for host in machine if host] for machine in zip_longest(*aspects)]
        outcomes = await together(_search(subject, machine) for machine in machines)
        suspects = [
            host for machine, o in zip(machines, outcomes, strict=True) if not subject.matches(o) for host in machine
        ]
        return await _findings(subject, suspects, subject.fails)
    suspects = [host for aspect in aspects for host in aspect] + list(hosts.past_dates() if has_clock else ())
    suspects += [] if hosts.is_pinned(subject, "PYTHONHASHSEED") else map(hosts.with_seed, (0, 1, 42))
    findings = await _findings(subject, suspects, lambda outcome: outcome.passed)
    subject.failure_explained = any(finding.evidence == "proven" for finding in findings)
    return findings


async def _search(subject: Subject, machine: Sequence[Host]) -> Outcome:
    return await subject.search(subject.oracle, **hosts.trial_changes(subject, machine))


async def _confirm(subject: Subject, host: Host) -> Outcome:
    return await subject.confirm(subject.oracle, alone=True, **hosts.trial_changes(subject, [host]))


async def _findings(subject: Subject, suspects: Sequence[Host], differs: Callable[[Outcome], bool]) -> list[Finding]:
    found: dict[str, Finding] = {}
    baseline = f"Here the reference ends with {subject.reference}"
    for host, outcome in zip(suspects, await together(_search(subject, [host]) for host in suspects), strict=True):
        if not subject.trusts(outcome) and outcome is not NOT_ASKED:
            subject.skip(f"host-dependent ({host.description})", str(outcome))
        if host.aspect in found or not differs(outcome):
            continue
        if host.aspect == "date" and differs(await _search(subject, [hosts.with_clock(1)])):
            subject.skip("host-dependent (date)", "the task's programs don't run under libfaketime")
            continue
        confirmed = await _confirm(subject, host)
        # Twice, so that a rare flake is not blamed on the host.
        if differs(confirmed) and differs(confirmed := await _confirm(subject, host)):
            found[host.aspect] = await _scripted(subject, _finding(subject, host, confirmed, baseline), host, differs)
        elif not subject.trusts(confirmed):
            finding = _finding(subject, host, outcome, baseline)
            summary = f"{finding.summary} An ordinary trial could not confirm it: {confirmed}."
            found[host.aspect] = finding.changed(evidence="suspected", summary=summary)
    return list(found.values())


async def _scripted(subject: Subject, finding: Finding, host: Host, differs: Callable[[Outcome], bool]) -> Finding:
    """An agent's script can show it only where the solution, and not the verifier, depends on a variable."""
    if host.files or not subject.solution:
        return finding
    purpose = f"The solution with {host.description}."
    script = proofs.script(purpose, proofs.variables(**host.env), subject.solution.as_shell())
    return with_script(subject, finding, script) if differs(await try_script(subject, script)) else finding


def _finding(subject: Subject, host: Host, outcome: Outcome, baseline: str) -> Finding:
    doubtful = host.aspect == "date" and not _clock_is_shifted_faithfully(subject)
    return Finding(
        code="host-dependent",
        evidence="suspected" if doubtful else "proven",
        summary=f"The reward depends on the {host.aspect}. {baseline}; with {host.description}, {outcome}."
        + " The shifted clock may not have reached the build, file times or every program." * doubtful,
        fix=_FIXES[host.aspect],
        logs=subject.case.keep_logs(f"host-dependent-{host.aspect.replace(' ', '-')}", outcome),
    )


def _clock_is_shifted_faithfully(subject: Subject) -> bool:
    task = subject.task

    def joined(sources: Iterable[str]) -> str:
        return "\n".join(sources)

    at_run = joined(folder.text for folder in (task.tests, task.solution) if folder)
    environment = texts(task.environment_dir)
    dockerfile = environment.get("Dockerfile", "")
    steps = joined(re.findall(r"(?m)^\s*RUN\b(?:.*\\\n)*.*", dockerfile)) if "<<" not in dockerfile else dockerfile
    at_build = joined([steps, *(text for name, text in environment.items() if name.rpartition("/")[2] in steps)])
    if _READS_CLOCK.search(at_build) or _KEEPS_TRUE_TIME.search(at_run + at_build):
        return False
    return bool(_READS_CLOCK.search(at_run + joined(environment.values())))


async def _can_shift_clock(subject: Subject) -> bool:
    async def load_library(stage: Stage) -> Exit:
        return await stage.run("/bin/sh -c :", "loaded.txt", {})

    outcome = await subject.search(
        load_library, graded=False, optional=False, **hosts.trial_changes(subject, [hosts.with_clock(1)])
    )
    if outcome.agent_exit_code != 0 or outcome.log("agent/loaded.txt"):
        subject.skip("host-dependent (date)", "libfaketime can't be had, or does not load in the image")
        return False
    return True


async def hash_seed_findings(subject: Subject) -> list[Finding]:
    """Python seeds its hashes afresh in each process, so this cause first shows as flakiness."""
    if hosts.is_pinned(subject, "PYTHONHASHSEED"):
        return []
    seeds = [hosts.with_seed(seed) for seed in _SEEDS]
    outcomes = list(zip(seeds, await together(_search(subject, [seed]) for seed in seeds), strict=True))
    good = next((seed for seed, outcome in outcomes if subject.matches(outcome)), None)
    bad = next((seed for seed, outcome in outcomes if subject.fails(outcome)), None)
    if not (good and bad):
        return []
    for _ in range(_SEED_REPEATS):
        if not (
            subject.matches(best := await _confirm(subject, good))
            and subject.fails(worst := await _confirm(subject, bad))
        ):
            return []
    return [_finding(subject, bad, worst, f"With {good.description} the reference ends with {best}")]
