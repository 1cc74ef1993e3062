"""Run the submission on a copy of each case's input, and report every case in CTRF."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SUBMISSION, REPORT = Path("/app/merge.py"), Path("/logs/verifier/ctrf.json")
NOBODY, SECONDS = 65534, 10


def answer_to(bookings: object) -> object:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.chown(folder, NOBODY)
        shutil.copyfile(SUBMISSION, folder / "merge.py")
        (folder / "input.json").write_text(json.dumps(bookings))
        argv = [sys.executable, "merge.py", "input.json", "output.json"]
        subprocess.run(argv, cwd=folder, user=NOBODY, group=NOBODY, extra_groups=[], timeout=SECONDS, check=True)
        if (folder / "output.json").is_symlink():
            raise ValueError("the output is a link")
        return json.loads((folder / "output.json").read_text())


def outcome_of(case: Path) -> dict[str, object]:
    given = json.loads(case.read_text())
    try:
        answer = answer_to(given["input"])
        problem = "" if answer == given["expected"] else f"expected {given['expected']}, got {answer}"
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        problem = str(error)
    print(f"FAIL: test_{case.stem}: {problem}" if problem else f"ok: test_{case.stem}")
    return {"name": f"test_{case.stem}", "status": "failed" if problem else "passed", "message": problem, "duration": 0}


tests = [outcome_of(case) for case in sorted(Path(__file__).with_name("cases").glob("*.json"))]
failed = sum(test["status"] == "failed" for test in tests)
summary = {"tests": len(tests), "passed": len(tests) - failed, "failed": failed}
summary |= dict.fromkeys(("pending", "skipped", "other", "start", "stop"), 0)
REPORT.write_text(json.dumps({"results": {"tool": {"name": "grade.py"}, "summary": summary, "tests": tests}}))
sys.exit(bool(failed or not tests))
