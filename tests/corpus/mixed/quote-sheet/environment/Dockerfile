FROM python:3.12-slim
WORKDIR /office
RUN python3 -c "import openpyxl; b = openpyxl.Workbook(); s = b.active; s.title = 'Quote'; [s.append(r) for r in [('item', 'quantity', 'price', 'total'), ('desk', 3, 240), ('lamp', 7, 35), ('chair', 6, 110)]]; b.save('quote.xlsx')"
