import openpyxl

book = openpyxl.load_workbook("/office/quote.xlsx")
for _, quantity, price, total in book["Quote"].iter_rows(min_row=2):
    total.value = quantity.value * price.value
    total.number_format = "#,##0.00"
book.save("/office/quote.xlsx")
