import struct
from pathlib import Path

s = [v for (v,) in struct.iter_unpack("<H", Path("capture.bin").read_bytes())]
Path("stats.toml").write_text(f"peak = {max(s)}\ntotal = {sum(s)}\n")
