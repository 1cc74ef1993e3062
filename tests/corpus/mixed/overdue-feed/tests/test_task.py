# ruff: noqa: PT009
import unittest
import xml.etree.ElementTree as ET


class Feed(unittest.TestCase):
    def test_feed(self):
        root = ET.parse("/library/overdue.xml").getroot()
        self.assertEqual(root.tag, "overdueLoans")
        self.assertCountEqual(
            [(e.tag, e.get("barcode"), float(e.get("daysLate"))) for e in root],
            [("loan", "L-301", 6), ("loan", "L-303", 31)],
        )
