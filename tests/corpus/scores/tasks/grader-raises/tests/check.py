from pathlib import Path

ok = Path("/app/a.txt").exists() and int(Path("/app/a.txt").read_text()) == 42
Path("/logs/verifier/reward.txt").write_text(str(int(ok)))
