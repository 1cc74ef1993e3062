# ruff: noqa: PT009
import tomllib
import unittest
from pathlib import Path


class Pool(unittest.TestCase):
    def test_rules(self):
        pool = tomllib.loads(Path("/deploy/pool.toml").read_text())["pool"]
        self.assertIsInstance(pool["name"], str)
        self.assertTrue(pool["name"])
        self.assertIs(type(pool["min_size"]), int)
        self.assertIs(type(pool["max_size"]), int)
        self.assertTrue(4 <= 2 * pool["min_size"] <= pool["max_size"] <= 500)
        self.assertTrue(10 <= pool["idle_seconds"] <= 3600)
