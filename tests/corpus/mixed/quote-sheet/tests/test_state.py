import openpyxl


def test_quote():
    sheet = openpyxl.load_workbook("/office/quote.xlsx")["Quote"]
    got = {c.coordinate: c.value for row in sheet.iter_rows() for c in row if c.value is not None}
    rows = [("item", "quantity", "price", "total"), ("desk", 3, 240, 720), ("lamp", 7, 35, 245), ("chair", 6, 110, 660)]
    assert got == {f"{col}{n}": v for n, row in enumerate(rows, 1) for col, v in zip("ABCD", row, strict=True)}
