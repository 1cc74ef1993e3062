# ruff: noqa: PT009
import subprocess
import sys
import unittest


class Median(unittest.TestCase):
    def test_cases(self):
        for values, want in [
            ([7], 7),
            ([9, 100, 2], 9),
            ([4, 1, 30, 7], 5.5),
            ([-3, -8], -5.5),
            ([5, 5, 5, 1, 0], 5),
            ([60, 1, 8, 2, 40, 20], 14),
            ([7, 1, 6, 2, 5, 3, 4], 4),
        ]:
            text = "".join(f"{v}\n" for v in values)
            done = subprocess.run(
                [sys.executable, "/app/median.py"], input=text, capture_output=True, text=True, timeout=5
            )
            self.assertEqual(float(done.stdout), want)
