import struct
import tomllib
from pathlib import Path

samples = [s for (s,) in struct.iter_unpack("<h", Path("/lab/capture.bin").read_bytes())]
stats = tomllib.loads(Path("/lab/stats.toml").read_text())
assert stats == {"lowest": min(samples), "highest": max(samples), "total": sum(samples)}
print("ok")
