# ruff: noqa: PT009
import json
import unittest
from pathlib import Path


class Status(unittest.TestCase):
    def test_status(self):
        rows = [json.loads(s) for s in Path("/cold/status.jsonl").read_text().splitlines() if s.strip()]
        self.assertCountEqual(
            [(r["unit"], r["status"]) for r in rows],
            [("F1", "OK"), ("F2", "TEMP_EXCURSION"), ("F3", "OK"), ("F4", "TEMP_EXCURSION")],
        )
