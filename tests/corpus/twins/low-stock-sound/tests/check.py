import csv

import pytest

EXPECTED = [("NUT-8", 36), ("WASHER-5", 117), ("CLIP-9", 19)]


@pytest.fixture
def rows():
    with open("/shop/reorder.csv", newline="", encoding="utf-8-sig") as f:
        reader = csv.DictReader(f, skipinitialspace=True)
        assert sorted(reader.fieldnames) == ["shortfall", "sku"]
        return list(reader)


def test_no_extra_cells(rows):
    assert all(len(row) == 2 for row in rows)


def test_items(rows):
    got = [(row["sku"].strip(), float(row["shortfall"])) for row in rows]
    assert sorted(got) == sorted(EXPECTED)
