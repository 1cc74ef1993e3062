import openpyxl


def test_sheets():
    assert set(openpyxl.load_workbook("/root/sales.xlsx").sheetnames) == {"Products", "Days"}


def test_totals():
    head, *rows = openpyxl.load_workbook("/root/sales.xlsx")["Products"].values
    assert head == ("product", "units")
    assert sorted(rows) == [("bagel", 58), ("rye", 33), ("scone", 24)]
