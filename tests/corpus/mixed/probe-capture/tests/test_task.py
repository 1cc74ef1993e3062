# ruff: noqa: PT009
import struct
import tomllib
import unittest
from pathlib import Path


class Stats(unittest.TestCase):
    def test_stats(self):
        raw = Path("/opt/probe/capture.bin").read_bytes()
        samples = struct.unpack(f"<{len(raw) // 2}H", raw)
        got = tomllib.loads(Path("/opt/probe/stats.toml").read_text())
        self.assertEqual(got, {"peak": max(samples), "total": sum(samples)})
