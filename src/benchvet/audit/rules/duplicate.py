"""Another task asks nearly the same. It is `proven` only where the whole task is identical, and changes no verdict.

## Why it matters

One skill then counts twice, intervals look narrower than they are, and a training set leaks into a test set.

## Bad

```
sum-sales/instruction.md:   Add up the amounts in /app/sales.csv and write the total to /app/total.txt.
sum-refunds/instruction.md: Add up the amounts in /app/refunds.csv and write the total to /app/total.txt.
```

## Good

Keep one, or give the second a difficulty of its own, such as amounts in several currencies.
"""

from benchvet.audit.engine.asker import Asker
from benchvet.audit.evidence.gathering import Evidence
from benchvet.audit.rule import TaskRule
from benchvet.findings.rules import Result


async def check(evidence: Evidence, asker: Asker) -> Result:
    """Only the whole set of tasks shows it, so it was worked out with the plan."""
    return Result(asker.case.unit.findings)


RULE = TaskRule("duplicate", check, suits_steps=True, suits_judges=True)
