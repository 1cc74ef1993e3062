"""The reward changes with the time zone, date, locale, CPU count or hash seed.

## Why it matters

The same answer passes on one machine, or in one year, and fails on the next.

## Bad

```python
expected = datetime.fromtimestamp(stamp).date()
```

## Good

```python
expected = datetime.fromtimestamp(stamp, UTC).date()  # and the instruction says UTC
```
"""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest

from benchvet.agents.protocol import Stage
from benchvet.audit.attempts import hosts
from benchvet.audit.attempts.hosts import Host
from benchvet.audit.engine import scripts
from benchvet.audit.engine.asker import NOT_ASKED, Asker
from benchvet.audit.engine.confirming import try_script, with_script
from benchvet.audit.engine.locating import failing_line
from benchvet.audit.evidence.gathering import Evidence
from benchvet.audit.rule import NO_STEADY_REWARD, TaskRule
from benchvet.findings.coverage import failed, partial
from benchvet.findings.model import Finding
from benchvet.findings.rules import Result
from benchvet.parallel import together
from benchvet.sandbox.protocol import Exit
from benchvet.tasks.files import texts
from benchvet.trials.outcome import Outcome

CODE = "host-dependent"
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


async def check(evidence: Evidence, asker: Asker) -> Result:
    reference = asker.reference
    if evidence.controls.undisturbed_failure:
        return Result(await _by_hash_seed(asker), [failed("the reference gives no steady reward")])
    if not (reference and asker.trusts(reference) and evidence.controls.is_stable):
        return NO_STEADY_REWARD
    has_clock = await _can_shift_clock(asker)
    result = Result(gaps=[] if has_clock else [partial("libfaketime can't be had, or does not load in the image")])
    dates = list(hosts.future_dates()) if has_clock else []
    aspects = [await hosts.time_zones(asker), dates, hosts.locales(asker), hosts.cpu_counts(asker)]
    if reference.passed:
        # Most tasks depend on nothing, so first change everything at once.
        machines = [[host for host in machine if host] for machine in zip_longest(*aspects)]
        outcomes = await together(_search(asker.fine if n else asker, machine) for n, machine in enumerate(machines))
        suspects = [
            host
            for machine, outcome in zip(machines, outcomes, strict=True)
            if outcome is not NOT_ASKED and not asker.matches(outcome)
            for host in machine
        ]
        return result + await _findings(asker, suspects, asker.fails)
    suspects = [host for aspect in aspects for host in aspect] + list(hosts.past_dates() if has_clock else ())
    suspects += [] if hosts.is_pinned(asker, "PYTHONHASHSEED") else map(hosts.with_seed, (0, 1, 42))
    return result + await _findings(asker, suspects, lambda outcome: outcome.passed)


async def _search(asker: Asker, machine: Sequence[Host]) -> Outcome:
    return await asker.search(asker.oracle, **hosts.trial_changes(asker, machine))


async def _confirm(asker: Asker, host: Host) -> Outcome:
    return await asker.confirm(asker.oracle, alone=True, **hosts.trial_changes(asker, [host]))


async def _findings(asker: Asker, suspects: Sequence[Host], differs: Callable[[Outcome], bool]) -> Result:
    found: dict[str, Finding] = {}
    gaps = []
    baseline = f"Here the reference ends with {asker.reference}"
    for host, outcome in zip(suspects, await together(_search(asker, [host]) for host in suspects), strict=True):
        if not asker.trusts(outcome) and outcome is not NOT_ASKED:
            gaps.append(partial(f"with {host.description}, {outcome}"))
        if host.aspect in found or not differs(outcome):
            continue
        if host.aspect == "date" and differs(await _search(asker, [hosts.with_clock(1)])):
            gaps.append(partial("the task's programs don't run under libfaketime"))
            continue
        confirmed = await _confirm(asker, host)
        # Twice, so that a rare flake is not blamed on the host.
        if differs(confirmed) and differs(confirmed := await _confirm(asker, host)):
            found[host.aspect] = await _scripted(asker, _finding(asker, host, confirmed, baseline), host, differs)
        elif not asker.trusts(confirmed):
            finding = _finding(asker, host, outcome, baseline)
            summary = f"{finding.summary} An ordinary trial could not confirm it: {confirmed}."
            found[host.aspect] = finding.changed(evidence="suspected", summary=summary)
    return Result(list(found.values()), gaps)


async def _scripted(asker: Asker, finding: Finding, host: Host, differs: Callable[[Outcome], bool]) -> Finding:
    """An agent's script can show it only where the solution, and not the verifier, depends on a variable."""
    if host.files or not asker.solution:
        return finding
    purpose = f"The solution with {host.description}."
    script = scripts.script(purpose, scripts.variables(**host.env), asker.solution.as_shell())
    return with_script(asker, finding, script) if differs(await try_script(asker, script)) else finding


def _finding(asker: Asker, host: Host, outcome: Outcome, baseline: str) -> Finding:
    doubtful = host.aspect == "date" and not _clock_is_shifted_faithfully(asker)
    return Finding(
        code=CODE,
        part=host.aspect,
        location=failing_line(asker.task, outcome),
        evidence="suspected" if doubtful else "proven",
        summary=f"The reward depends on the {host.aspect}. {baseline}; with {host.description}, {outcome}."
        + " The shifted clock may not have reached the build, file times or every program." * doubtful,
        fix=_FIXES[host.aspect],
        logs=asker.log.keep_logs(f"host-dependent-{host.aspect.replace(' ', '-')}", outcome),
    )


def _clock_is_shifted_faithfully(asker: Asker) -> bool:
    task = asker.task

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


async def _can_shift_clock(asker: Asker) -> bool:
    async def load_library(stage: Stage) -> Exit:
        return await stage.run("/bin/sh -c :", "loaded.txt", {})

    outcome = await asker.search(
        load_library, graded=False, optional=False, **hosts.trial_changes(asker, [hosts.with_clock(1)])
    )
    return outcome.agent_exit_code == 0 and not outcome.log("agent/loaded.txt")


async def _by_hash_seed(asker: Asker) -> list[Finding]:
    """Python seeds its hashes afresh in each process, so this cause first shows as flakiness."""
    if hosts.is_pinned(asker, "PYTHONHASHSEED"):
        return []
    seeds = [hosts.with_seed(seed) for seed in _SEEDS]
    outcomes = list(zip(seeds, await together(_search(asker, [seed]) for seed in seeds), strict=True))
    good = next((seed for seed, outcome in outcomes if asker.matches(outcome)), None)
    bad = next((seed for seed, outcome in outcomes if asker.fails(outcome)), None)
    if not (good and bad):
        return []
    for _ in range(_SEED_REPEATS):
        if not (
            asker.matches(best := await _confirm(asker, good)) and asker.fails(worst := await _confirm(asker, bad))
        ):
            return []
    return [_finding(asker, bad, worst, f"With {good.description} the reference ends with {best}")]


RULE = TaskRule(CODE, check, explains=("oracle-fails", "flaky"))
