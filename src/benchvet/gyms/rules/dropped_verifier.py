"""A check is never counted.

## Why it matters

The gym keys results by name and skips checks for unknown servers, so work that was left undone passes.

## Bad

```
[{"name": "update_bike", "...": "its station"}, {"name": "update_bike", "...": "its status"}]
```

## Good

```
[{"name": "bike_station", "...": "its station"}, {"name": "bike_status", "...": "its status"}]
```
"""

from benchvet.findings.coverage import failed
from benchvet.findings.rules import Result, Rule
from benchvet.gyms.evidence import GymEvidence, finding


async def check(evidence: GymEvidence) -> Result:
    task, findings = evidence.task, []
    gaps = [failed("a recorded result keeps only the checks that were counted")] if task.from_a_run else []
    labelled = list(zip(task.labels, task.checks, strict=True))
    counted = {check.name: check for _, check in labelled if task.server_of(check)}
    namesakes = [
        label
        for label, check in labelled
        if check.name and task.server_of(check) and check.settings != counted[check.name].settings
    ]
    if namesakes:
        names = ", ".join(dict.fromkeys(check.name for label, check in labelled if label in namesakes))
        summary = (
            f"{len(namesakes)} of {len(labelled)} checks never count: of those with one name, only the last "
            f"does ({names})."
        )
        findings.append(
            finding("dropped-verifier", True, "verifier", summary, "Give each check its own name.", *namesakes)
        )
    for label, check in labelled:
        if not task.server_of(check):
            summary = f"{label} is skipped, since the task has no server named {check.gym_name!r}."
            fix = f"Set its gym_name to {' or '.join(server.name for server in task.servers)}."
            findings.append(finding("dropped-verifier", True, "verifier", summary, fix, label))
    return Result(findings, gaps)


RULE = Rule("dropped-verifier", check)
