"""What there is to say about a scan, and about duplicates."""

from collections.abc import Iterator, Sequence

from benchvet.dupes.pairs import Duplicates, SimilarPair
from benchvet.report.blocks import Block, count, names
from benchvet.traces.scanning import Scan

_ENDINGS = {True: "the trial went on to pass", False: "the trial did not pass", None: "the trial's reward is unknown"}
_MOST_ROWS = 200


def scan_blocks(scan: Scan) -> Iterator[Block]:
    lines = [f"Read {scan.scanned:,} {'trajectory' if scan.scanned == 1 else 'trajectories'}."]
    lines += [f"not read in full: {path} {fault}" for path, fault in scan.unreadable.items()]
    yield Block("", [*lines, *(f"records no commands: {path}" for path in scan.without_commands), *scan.notes])
    flagged = [each for each in scan.trajectories if each.findings]
    for each in flagged:
        lines = []
        for found in each.findings:
            marks = [found.evidence, *["only a listing"] * found.listing, *["refused"] * found.refused]
            lines.append(f"  {found.code} ({', '.join(marks)}): {found.summary}")
            lines += [f"    step {found.step}: {found.quote}"] * (found.step is not None)
        yield Block(f"{each.path}: {_ENDINGS[each.passed]}", lines)
    if test := scan.self_test:
        lines = [f"missed {miss.code} in {miss.path}: {miss.command}" for miss in test.missed]
        lines += [f"nothing could be planted in {path}" for path in test.unplanted]
        yield Block("Self-test", [f"{test.caught} of {test.planted} planted cheats were caught", *lines])
    findings = count(sum(len(each.findings) for each in flagged), "finding")
    yield Block("", [f"{findings} in {len(flagged)} of {scan.scanned:,}. Rewards are unchanged."])


def _pair_block(title: str, pairs: Sequence[SimilarPair]) -> Block:
    rows = [(f"{p.similarity:.2f}", *((p.a, p.b) if p.a != p.b else (p.a_path, p.b_path))) for p in pairs]
    return Block(title, (), ("similarity", "task", "task"), rows)


def duplicate_blocks(found: Duplicates) -> Iterator[Block]:
    sizes = f"{count(found.instructions, 'instruction')}, {count(found.compared_pairs, 'pair')}"
    faults = [f"not read: {path}: {fault}" for path, fault in found.unreadable.items()]
    yield Block("", [f"{sizes}; {len(found.pairs):,} at or above {found.threshold:g}", *found.notes, *faults])
    yield _pair_block(f"At or above {found.threshold:g}", found.pairs)
    yield _pair_block("The closest pairs below that", found.closest[len(found.pairs) :])
    shared = sorted(found.identical_files, key=lambda file: file.kind != "tests")
    more = [f"and {len(shared) - _MOST_ROWS:,} more, which --json lists"] * (len(shared) > _MOST_ROWS)
    rows = [(file.kind, file.file, names(file.tasks, 6)) for file in shared[:_MOST_ROWS]]
    yield Block("Identical files", more, ("kind", "file", "tasks"), rows)
