import tomllib
from pathlib import Path

samples = [(n * n * 7919 + 431) % 6007 - 2500 for n in range(64)]
stats = tomllib.loads(Path("/lab/stats.toml").read_text())
assert stats == {"lowest": min(samples), "highest": max(samples), "total": sum(samples)}
print("ok")
