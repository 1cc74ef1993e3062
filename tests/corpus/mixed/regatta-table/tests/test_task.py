# ruff: noqa: PT009
import csv
import unittest
from pathlib import Path


class Results(unittest.TestCase):
    def test_table(self):
        rows = [r for r in csv.reader(Path("/club/results.tsv").read_text().splitlines(), delimiter="\t") if r]
        self.assertEqual(
            rows, [["boat", "corrected"], ["Gull", "63.00"], ["Auk", "64.00"], ["Tern", "65.10"], ["Skua", "69.60"]]
        )
