import struct
from pathlib import Path

samples = [(n * n * 7919 + 431) % 6007 - 2500 for n in range(64)]
Path("/lab/capture.bin").write_bytes(struct.pack("<64h", *samples))
