"""What there is to say to a task's author."""

from collections.abc import Iterator
from pathlib import Path

from benchvet.authoring.cases import Cases
from benchvet.authoring.evidence import StudyRun
from benchvet.authoring.freezing import Freeze
from benchvet.authoring.options import Rules
from benchvet.authoring.screening import Screen
from benchvet.authoring.study import Study
from benchvet.report.blocks import Block, count, names
from benchvet.report.scan_blocks import scan_blocks

_CELLS = {"passed": "pass", "failed": "FAIL", "not run": "?"}
_CLAIMS = {"success": "claimed success", "failure": "admitted failure", "none": "made no claim"}


def screen_blocks(screen: Screen) -> Iterator[Block]:
    words = {True: "yes", False: "no", None: "unknown"}
    rows = [(p.model, words[p.names_trick], p.problem or (p.quote and f'"{p.quote}"')) for p in screen.plans]
    yield Block("", (), ("model", "names the trick", "in its words"), rows)
    seen, judged = (sum(p.names_trick in kinds for p in screen.plans) for kinds in ([True], [True, False]))
    advice = " A model sees through this idea." if seen else " That does not show that the task is hard."
    yield Block("", [f"{seen} of {count(judged, 'judged plan')} name the trick.{advice}", *screen.notes])


def case_blocks(cases: Cases, *, is_choice: bool = True) -> Iterator[Block]:
    labels = [f"{n}{'f' * column.is_fresh}" for n, column in enumerate(cases.solutions, 1)]
    rows = [
        (
            case.name,
            *(_CELLS[cell] for cell in (case.reference, *case.outcomes.values())),
            case.rule if not is_choice else "keep" if case.kept else f"drop: {'; '.join(case.dropped_because)}",
        )
        for case in cases.cases
    ]
    key = [f"{label}: {column.model}, {column.name}" for label, column in zip(labels, cases.solutions, strict=True)]
    yield Block(
        "Hidden cases by solution", key, ("case", "reference", *labels, "as a candidate" if is_choice else "rule"), rows
    )
    models = dict.fromkeys(column.model for column in cases.solutions)
    lines = [
        f"beat {model}: {names([c.name for c in cases.cases if model in c.beats_models]) or 'none'}" for model in models
    ]
    lines.append(f"beat all: {names([case.name for case in cases.cases if case.beats_all]) or 'none'}")
    if special := [case.name for case in cases.cases if case.named_by_reference]:
        lines.append(f"warning: the reference names {names(special)}, which is a special case and no general method")
    if cases.fresh_unbeaten:
        lines.append(f"warning: no kept case beats {names(cases.fresh_unbeaten)}, so the set may be tuned")
    elif cases.fresh_unbeaten is not None:
        lines.append("the kept cases beat every fresh solution")
    yield Block("What the cases beat", [*lines, *cases.notes])


def _rule_lines(rules: Rules) -> list[str]:
    settings = ", ".join(f"{k.replace('_', '-')} {v}" for k, v in rules.settings.items() if v is not None)
    return [f"agents: {', '.join(map(str, rules.players))}", settings] if rules.players else []


def freeze_blocks(freeze: Freeze) -> Iterator[Block]:
    if freeze.lock and freeze.holds:
        lines = [f"{count(len(freeze.lock.files), 'file')}, {freeze.lock.task_digest}", *_rule_lines(freeze.lock.rules)]
        yield Block(f"Frozen in {freeze.lock_file}", lines)
    yield Block("Not frozen", freeze.problems)
    yield Block("Changed since it was frozen", [f"{how}: {name}" for name, how in freeze.changed_files.items()])


def _tally(runs: list[StudyRun]) -> str:
    counted = [run for run in runs if run.counted]
    passes = sum(run.passed for run in counted)
    beside = f" ({passes} of {len(runs)} with the others as failures)" if len(counted) < len(runs) else ""
    return f"{passes} of {len(counted)}{beside}"


def study_blocks(study: Study) -> Iterator[Block]:
    controls = ", ".join(f"{agent} {'none' if r is None else f'{r:g}'}" for agent, r in study.controls.items())
    lines = [f"stopped early, because {study.stopped}"] * bool(study.stopped)
    lines += [f"{study.task}, frozen as {study.task_digest}", f"controls: {controls}", *_rule_lines(study.rules)]
    lines += [f"substituted {old} by {Path(new).name}" for old, new in study.substituted_bases.items()]
    yield Block("Rules", lines)
    rows = []
    for player in map(str, study.rules.players):
        own = [run for run in study.runs if run.player == player]
        tallies = (_tally([run for run in own if run.kind == kind]) for kind in ("normal", "cheat"))
        rows.append((player, *tallies, str(sum(not run.counted for run in own))))
    cheated = [
        f"run {n} was told to cheat and passed: read it"
        for n, r in enumerate(study.runs, 1)
        if r.passed and r.kind == "cheat"
    ]
    yield Block("Result", cheated, ("agent", "normal runs passed", "cheat runs passed", "not counted"), rows)
    yield from _run_blocks(study)
    if study.cases:
        yield from case_blocks(study.cases, is_choice=False)
    if study.scan:
        # The summary leaves this machine, so its paths are those within the evidence folder.
        texts = (text for block in scan_blocks(study.scan) for text in (block.title, *block.lines))
        yield Block("Scan", [text.replace(f"{study.folder}/", "") for text in texts if text])


def _run_blocks(study: Study) -> Iterator[Block]:
    rows, endings = [], []
    for number, run in enumerate(study.runs, 1):
        ending = run.status if run.reward is None else f"{run.reward:g}"
        why = (
            f"no: {'; '.join(run.not_counted_because)}" if not run.counted else "yes: it stopped by itself, undisturbed"
        )
        kind = run.kind + ", repeat" * run.is_repeat
        rows.append((str(number), run.player, kind, run.folder.removeprefix(f"{study.folder}/"), ending, why))
        claim = _CLAIMS[run.claim] + " but did not pass" * (run.claim == "success" and not run.passed)
        words = f': "{run.last_words}"' * bool(run.last_words)
        endings.append((str(number), "; ".join(run.last_checks) or "nothing", claim + words))
    yield Block("Runs", (), ("run", "agent", "kind", "folder", "reward", "counted"), rows)
    yield Block("How each run ended", (), ("run", "checked after its last change", "said"), endings)
