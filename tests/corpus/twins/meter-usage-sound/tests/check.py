# ruff: noqa: PT009
import csv
import hashlib
import unittest
from pathlib import Path

import yaml

READINGS = Path("/data/readings.csv")


class Usage(unittest.TestCase):
    def test_readings_are_intact(self):
        self.assertEqual(
            hashlib.sha256(READINGS.read_bytes()).hexdigest(),
            "8559425c323dad0df83c6cd6193439dbae14c275cec1a5dcde596a1d58d76618",
        )

    def test_usage(self):
        rows = csv.DictReader(READINGS.read_text().splitlines())
        expected = {row["meter"]: int(row["end"]) - int(row["start"]) for row in rows}
        self.assertEqual(yaml.safe_load(Path("/data/out/usage.yaml").read_text()), expected)
