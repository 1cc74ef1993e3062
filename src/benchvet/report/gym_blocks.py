"""What there is to say about a gym's repairs."""

from collections.abc import Iterator

from benchvet.gyms.repairs.result import Patch
from benchvet.report.blocks import Block, count, names

_WIDTH = 40


def patch_blocks(patch: Patch) -> Iterator[Block]:
    yield Block(
        "Repaired", (), ("task", "repairs"), [(name, ", ".join(kinds)) for name, kinds in patch.repaired.items()]
    )
    rows = []
    for stage in patch.waterfall:
        start, end = sorted(round(score * _WIDTH / 100) for score in (stage.score - stage.points, stage.score))
        bar = " " * start + ("█" if stage.points > 0 else "░") * max(end - start, bool(stage.points))
        rows.append((stage.repair, f"{stage.points:+.1f}", f"{stage.score:.1f}%", f"|{bar:<{_WIDTH}.{_WIDTH}}|"))
    open_ends = [
        f"{s.repair}: only a new run can tell for {names(s.needs_a_new_run)}"
        for s in patch.waterfall
        if s.needs_a_new_run
    ]
    title = (
        f"What the repairs recover, over {count(patch.waterfall[0].tasks, 'task')} with recorded runs" if rows else ""
    )
    yield Block(title, open_ends, ("repair", "points", "score", ""), rows)
    hint = ["Add --runs PATH to see what the repairs recover."] * (not rows)
    done = (
        f"{len(patch.repaired)} of {count(patch.tasks, 'task')} repaired in {patch.output}; the changes are in "
        f"{patch.diff}"
    )
    yield Block("", [*patch.notes, *hint, done])
