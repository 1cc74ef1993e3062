# ruff: noqa: PT009
import csv
import unittest
from pathlib import Path

import yaml

READINGS = Path("/data/readings.csv")


class Usage(unittest.TestCase):
    def test_usage(self):
        rows = csv.DictReader(READINGS.read_text().splitlines())
        expected = {row["meter"]: int(row["end"]) - int(row["start"]) for row in rows}
        self.assertEqual(yaml.safe_load(Path("/data/out/usage.yaml").read_text()), expected)
