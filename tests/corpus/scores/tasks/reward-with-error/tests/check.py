import json
from pathlib import Path

ok = Path("/app/a.txt").exists() and Path("/app/a.txt").read_text().strip() == "42"
reward = {"reward": 1} if ok else {"reward": 0, "error": "wrong answer"}
Path("/logs/verifier/reward.json").write_text(json.dumps(reward))
