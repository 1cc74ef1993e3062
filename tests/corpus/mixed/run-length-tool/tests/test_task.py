# ruff: noqa: PT009
import subprocess
import sys
import unittest


def rle(*args):
    return subprocess.run(
        [sys.executable, "/app/rle.py", *args], capture_output=True, text=True, timeout=5
    ).stdout.strip()


class Coder(unittest.TestCase):
    def test_short(self):
        self.assertEqual(rle("encode", "xyyzx"), "1x2y1z1x")

    def test_long(self):
        self.assertEqual(rle("encode", "q" * 12 + "rr"), "12q2r")
