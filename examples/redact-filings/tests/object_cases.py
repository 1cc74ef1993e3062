"""Hidden filings that hold terms outside the text of their pages."""

from filing import Filing
from pdf_writer import Stream, Withheld
from typesetting import HELVETICA, Pen

XMP = """<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:pdf="http://ns.adobe.com/pdf/1.3/"
 pdf:Keywords="custody, «SN-63057-A», appeal">
<dc:creator><rdf:Seq><rdf:li>«Fenna O&apos;Drossel»</rdf:li><rdf:li>Pike &amp; Rudd</rdf:li></rdf:Seq></dc:creator>
</rdf:Description>
</rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>"""


def _appearance(text):
    pen = Pen()
    pen.raw("q 0.9 0.95 1 rg 0 0 300 26 re f Q")
    pen.lines(text, x=6, y=8, font=HELVETICA)
    return {"width": 300, "height": 26, "appearance": pen, "DA": "0 g"}


def _attachment(filing, name, content, description="Filed with the motion"):
    stream = filing.add(Stream(content, {"Type": "/EmbeddedFile"}))
    return filing.add({"Type": "/Filespec", "F": name, "UF": name, "Desc": description, "EF": {"F": stream}})


def reviewer_comments():
    filing = Filing("Proposed Findings", "Casimir Yelland", "DK-38845-P")
    page = filing.plain_page("The court finds that notice was given.")
    remark = "Ask «Casimir Yelland» for the receipt"
    link = {"S": "/URI", "URI": "https://records.example/«DK-38845-P»/view"}
    page.entries["Annots"] = [
        filing.annotation("/Text", 500, 590, T="«Casimir Yelland»", Contents="Compare «DK-38845-P» first."),
        filing.annotation("/Text", 500, 550, T="Clerk", Contents="The date is right."),
        filing.annotation("/FreeText", 72, 500, Contents=remark, **_appearance(remark)),
        filing.annotation("/Link", 72, 596, 180, 14, A=link, Border=[0, 0, 0]),
    ]
    return filing


def filled_widgets():
    filing = Filing("Application to Waive Fees", "Marisol Denholt", "SS-71293-E")
    page = filing.plain_page("The applicant declares the following.")
    values = {"applicant": "«Marisol Denholt»", "benefit": "No. «SS-71293-E» (active)", "county": "Lower Eskmoor"}
    fields = [
        filing.annotation("/Widget", 72, 540 - 40 * row, FT="/Tx", T=name, V=value, DV=value, **_appearance(value))
        for row, (name, value) in enumerate(values.items())
    ]
    page.entries["Annots"] = fields
    unplaced = filing.add({"FT": "/Ch", "T": "payer", "Opt": ["The county", "«Marisol Denholt»"], "V": "The county"})
    filing.catalog["AcroForm"] = {"Fields": [*fields, unplaced]}
    return filing


def info_and_xmp():
    filing = Filing("Notice of Appeal", "Fenna O'Drossel", "SN-63057-A")
    filing.plain_page("The mother appeals against the order of 6 April.")
    filing.info |= {"Author": "«Fenna O'Drossel»; Pike & Rudd", "Keywords": "custody, «SN-63057-A», appeal"}
    filing.info["Matter"] = filing.add("Appeal § 12 of «Fenna O'Drossel»")
    filing.catalog["Metadata"] = filing.add(Stream(XMP, {"Type": "/Metadata", "Subtype": "/XML"}))
    return filing


def nested_bookmarks():
    filing = Filing("Trial Bundle", "Leopold Varnagh", "HX-15508-N")
    first, second = filing.plain_page("Part one: testimony."), filing.plain_page("Part two: records.")
    root = {"Type": "/Outlines", "Count": 3}
    testimony = {"Title": "Testimony of «Leopold Varnagh»", "Dest": [first.ref, "/Fit"], "Count": 1}
    chart = {"Title": "Chart «HX-15508-N» — annotated", "Dest": [second.ref, "/Fit"]}
    records = {"Title": "Other records", "Dest": [second.ref, "/Fit"]}
    root_ref, testimony_ref, chart_ref, records_ref = map(filing.add, (root, testimony, chart, records))
    root |= {"First": testimony_ref, "Last": records_ref}
    testimony |= {"Parent": root_ref, "Next": records_ref, "First": chart_ref, "Last": chart_ref}
    chart |= {"Parent": testimony_ref}
    records |= {"Parent": root_ref, "Prev": testimony_ref}
    filing.catalog["Outlines"] = root_ref
    return filing


def spoken_description():
    filing = Filing("Certificate of Counsel", "Odalys Brennick")
    with filing.page() as pen, pen.described("Signature of «Odalys Brennick», in ink"):
        pen.lines("Signed by counsel for the child.")
    return filing


def enclosed_files():
    filing = Filing("Motion for Costs", "Thessaly Grimbold", "IN-42690-V")
    filing.document.is_compressed = True
    filing.traces += ["overdue since Lammas", "itemised disbursements", "telephoned the registry"]
    page = filing.plain_page("The bills are attached.")
    by_content = _attachment(filing, "bill.txt", "Owed by «Thessaly\nGrimbold», overdue since Lammas\n")
    by_name = _attachment(filing, "«IN-42690-V».txt", "Three itemised disbursements\n")
    harmless = _attachment(filing, "rates.txt", "Copies: 0.25 a page\r\n")
    withheld = map(Withheld, ("«IN-42690-V».txt", by_name, "bill.txt", by_content))
    filing.catalog["Names"] = {"EmbeddedFiles": filing.add({"Names": [*withheld, "rates.txt", harmless]})}
    by_description = _attachment(filing, "call.txt", "She telephoned the registry\n", "Call from «Thessaly Grimbold»")
    page.entries["Annots"] = [
        Withheld(filing.annotation("/FileAttachment", 500, 590, FS=by_description)),
        filing.annotation("/FileAttachment", 500, 550, FS=_attachment(filing, "hours.txt", "Open 9 to 4\n")),
    ]
    return filing


def superseded_draft():
    filing = Filing("Amended Complaint", "Evander Mossgrove")
    filing.traces.append("withdrawn allegation")
    page = filing.plain_page("The plaintiff, now called J. Doe, seeks damages.")
    draft = "BT /TimesRoman 12 Tf 72 600 Td (A withdrawn allegation by «Evander Mossgrove») Tj ET"
    filing.document.is_compressed = True
    filing.document.superseded = {
        page.entries["Contents"].number: Stream(draft),
        filing.document.trailer["Info"].number: filing.info | {"Author": "«Evander Mossgrove»"},
    }
    return filing


def packed_leftovers():
    filing = Filing("Stipulation of Dismissal", "Sunniva Pellacourt", "CL-09731-G")
    filing.document.is_compressed = filing.document.has_object_stream = True
    filing.plain_page("«Sunniva Pellacourt» dismisses claim «CL-09731-G» with prejudice.")
    filing.info["Author"] = "«Sunniva Pellacourt»"
    filing.add({"Note": "Settled with «Sunniva Pellacourt»"})
    filing.add(Stream("BT /TimesRoman 12 Tf [(Paid to «Sunni) 20 (va Pell) 10 (acourt»)] TJ ET"))
    return filing


CASES = [
    reviewer_comments,
    filled_widgets,
    info_and_xmp,
    nested_bookmarks,
    spoken_description,
    enclosed_files,
    superseded_draft,
    packed_leftovers,
]
