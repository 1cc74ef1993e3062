# ruff: noqa: PT009
import tomllib
import unittest
from pathlib import Path


class Root(unittest.TestCase):
    def test_residual(self):
        x = tomllib.loads(Path("/math/root.toml").read_text())["x"]
        self.assertLess(abs(x**3 - 7 * x + 2), 1e-3)
