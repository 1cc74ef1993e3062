import openpyxl


class TestPayroll:
    def setup_method(self):
        sheet = openpyxl.load_workbook("/office/payroll.xlsx")["Payroll"]
        self.rows = [row for row in sheet.values if any(cell is not None for cell in row)]

    def test_layout(self):
        assert self.rows[0][:3] == ("Name", "Hours", "Pay")
        assert all(cell is None for row in self.rows for cell in row[3:])

    def test_people(self):
        assert sorted(row[:3] for row in self.rows[1:]) == [("Imani", 15, 465), ("Jonas", 11, 297), ("Keiko", 9, 378)]
