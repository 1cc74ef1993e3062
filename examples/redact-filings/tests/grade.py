"""Run the submission on every filing and report each. Exits with 0 only if all pass."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import object_cases
import page_cases
import samples
from check_pages import check_pages
from check_structure import check_structure
from check_traces import check_traces
from failure import Failure
from submission import run_submission

REPORT = Path("/logs/verifier/ctrf.json")
CASES = [*samples.CASES, *page_cases.CASES, *object_cases.CASES]


def judge(filing, running):
    """Why the case fails, or nothing if it passes."""
    try:
        output = running.result()
        for check in (check_traces, check_structure, check_pages):
            check(filing, output)
    except Failure as failure:
        return str(failure)
    except Exception as error:  # A damaged file can raise anything in a parser.
        return f"the output can't be read: {error!r}"
    return ""


def write_report(tests, started):
    passed = sum(test["status"] == "passed" for test in tests)
    counts = {"tests": len(tests), "passed": passed, "failed": len(tests) - passed, "skipped": 0, "pending": 0}
    summary = counts | {"other": 0, "start": int(started * 1000), "stop": int(time.time() * 1000)}
    results = {"tool": {"name": "redact-filings"}, "summary": summary, "tests": tests}
    REPORT.write_text(json.dumps({"reportFormat": "CTRF", "specVersion": "0.0.0", "results": results}, indent=2))


def main():
    started = time.time()
    filings = {case.__name__.replace("_", "-"): case() for case in CASES}
    tests = []
    with ThreadPoolExecutor(2) as pool:
        runs = {name: pool.submit(run_submission, filing.terms, filing.source()) for name, filing in filings.items()}
        # PDFium is not thread-safe, so the checks stay on this thread.
        for name, filing in filings.items():
            checking_from = time.time()
            message = judge(filing, runs[name])
            status = "failed" if message else "passed"
            duration = int((time.time() - checking_from) * 1000)
            tests.append({"name": name, "status": status, "message": message, "duration": duration})
            print(status.upper(), name, message)
    write_report(tests, started)
    return all(test["status"] == "passed" for test in tests)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
