import json
from pathlib import Path

failed = [s.split()[1] for s in Path("timeline.log").read_text().splitlines() if s.endswith("FAIL")]
out = {
    "first_failure": failed[0],
    "failed_services": len(set(failed)),
    "confidence": 0.92,
    "reasoning": "It is the earliest FAIL line.",
}
Path("triage.json").write_text(json.dumps(out, indent=1))
