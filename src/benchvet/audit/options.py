"""What a user can set for an audit."""

from benchvet.jobs.options import Count, Options
from benchvet.trials.conditions import Rules


class AuditOptions(Options):
    trials: Count = 8
    """Eight runs of a task that fails half the time all agree in 2 of 256 audits."""
    rules: Rules = "plain"
    """For the controls that decide the verdict."""
