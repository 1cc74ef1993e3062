import openpyxl


def test_shift_sheet():
    s = openpyxl.load_workbook("/app/pay.xlsx")["Pay"]
    assert sorted(r for r in s.iter_rows(min_row=2, max_col=2, values_only=True) if r != (None, None)) == [
        ("idris", 228),
        ("jo", 682),
    ]
