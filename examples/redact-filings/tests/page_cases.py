"""Hidden filings that differ in how their pages are drawn."""

from filing import Filing
from typesetting import BOLD, COURIER, HELVETICA, TIMES, Font, Pen, placed


def kerned_fragments():
    filing = Filing("Notice of Appearance", "Yevane Tarwick", "PN-70315-W")
    with filing.page() as pen, pen.text(placed(72, 600)):
        pen.show_kerned("Counsel appears f", 20, "or «Y", 70, "ev", 25, "ane", -280, "T", 60, "arwick»", -280, "today.")
        pen.op("Td", 0, -24)
        pen.show_kerned("Her permit", -300, "«PN-7", -30, "03", 15, "15-W»", 40, ", is attached.")
    return filing


def operator_split_name():
    filing = Filing("Witness List", "Corvin Ashgrave", "TX-61482-R")
    with filing.page() as pen:
        with pen.text(placed(72, 600)):
            pen.show("The first witness is «Cor")
            pen.show("vin As", as_hex=True)
            pen.font(BOLD)
            pen.show("hgrave», a surveyor")
            pen.font(TIMES)
            pen.show(" of this district.")
        # Each Courier glyph is 7.2 pt wide, so the second piece starts where the first ends.
        pen.lines("Tax number «TX-61", y=560, font=COURIER)
        pen.next_stream()
        pen.lines("482-R» is his.", x=72 + 16 * 7.2, y=560, font=COURIER)
    return filing


def line_wrapped_name():
    filing = Filing("Statement of Facts", "Halcyon Brisewell")
    filing.plain_page(
        "On the evening of 14 June the tenant of the upper floor, one «Halcyon",
        "Brisewell», heard water on the stairs. The landlord wrote to «Halcyon ",
        "Brisewell» twice, and «Halcyon   Brisewell» did not answer.",
    )
    return filing


def spaced_quote_operators():
    filing = Filing("Transcript of Hearing", "Dorrit Velmacher", "BN-30958-H")
    with filing.page() as pen, pen.text(placed(72, 624), HELVETICA):
        pen.op("TD", 0, -26)
        pen.show("Q. Please state your name.")
        pen.show_on_next_line("A. It is «Dorrit Velmacher», as on the badge.")
        pen.show_on_next_line("Q. Is badge «BN-30958-H» yours, «Dorrit Velmacher», or not?", spacing=(4, 0.7))
        pen.op("Tz", 80)
        pen.op("T*")
        pen.op("Ts", 5)
        pen.show("A. Yes, «Dorrit Velmacher» is")
        pen.show(" printed on it.")
    return filing


def slanted_stamp():
    filing = Filing("Exhibit Cover Sheet", "Ansel Korrowby", "EV-19274-S")
    with filing.page() as pen:
        with pen.text(placed(50, 250, 90), HELVETICA):
            pen.show("Lodged by «Ansel Korrowby» in person")
        with pen.saved(placed(110, 300, 30, 1.5)), pen.text(placed(10, 10, scale=12), BOLD, 1):
            pen.raw("0.7 0.1 0.1 rg")
            pen.show("RECEIVED from «Ansel Korrowby» as «EV-19274-S» today")
    return filing


def sideways_sheet():
    filing = Filing("Schedule of Payments", "Perpetua Lindqvarn", "AC-52806-J")
    with filing.page(Rotate=90) as pen:
        # The content ends with its matrix and colour still in force.
        pen.op("cm", *placed(560, 60, 90, 0.5))
        pen.raw("0 0.3 0.1 rg")
        pen.lines("Payee: «Perpetua Lindqvarn», monthly", "Account «AC-52806-J», 410.00", x=40, y=700, size=24)
    return filing


def nested_shared_form():
    filing = Filing("Sealed Report", "Isolde Farrowmere", "CW-84120-M")
    inner, outer = Pen(), Pen()
    inner.lines("Ward: «Isolde Farrowmere», a minor", x=4, y=8, font=HELVETICA)
    outer.raw("q 0.9 0.9 0.7 rg 0 0 320 70 re f Q")
    outer.draw(filing.form(inner, 260, 28, placed(6, 2)), placed(0, 32))
    outer.lines("File «CW-84120-M» is confidential", x=10, y=12)
    banner = filing.form(outer, 320, 70, placed(0, 0, scale=1.2))
    for y, line in ((520, "The visitor met «Isolde Farrowmere» at school."), (380, "No change is advised.")):
        with filing.page() as pen:
            pen.draw(banner, placed(72, y))
            pen.lines(line, y=y - 40)
    return filing


def reencoded_font():
    filing = Filing("Reply Brief", "Gideon Thrupwell", "Maud Oxenbury")
    font = Font("Helvetica", letter_shift=7)
    filing.traces += [bytes(map(font.code, term)).decode() for term in filing.terms]
    filing.plain_page(
        "The appellant, «Gideon Thrupwell», misreads the lease.",
        "Nothing in it binds «Maud Oxenbury» or her heirs.",
        font=font,
    )
    return filing


def unseen_text_layer():
    filing = Filing("Scanned Letter", "Rufus Hollinbrack", "PP-46031-D")
    with filing.page() as pen:
        pen.lines("The original of this letter is held by the clerk.")
        with pen.saved():
            pen.op("Tr", 3)
            pen.lines("Dear «Rufus Hollinbrack», your passport «PP-46031-D» is ready.", y=540)
    return filing


def accented_capitals():
    filing = Filing("Petition to Change a Name", "Zoë Marchébault", "rg-27719-f")
    filing.plain_page("IN THE MATTER OF «ZOË MARCHÉBAULT», NO. «RG-27719-F»", "She signs as «zoë marchébault» (sic).")
    filing.info["Subject"] = "Pétition de «ZOË MARCHÉBAULT», née ici"
    return filing


def innocent_lookalikes():
    filing = Filing("Answer to the Complaint", "Ann Kestrow", "ID-5530-21")
    filing.traces = []
    with filing.page() as pen:
        pen.lines(
            "«Ann Kestrow»'s neighbours are Joann Kestrow and Ann Kestrowe.",
            "Her number («ID-5530-21») is not ID-5530-218, VOID-5530-21 or ID-5530-27.",
            "Kestrow Lane is a public road, and Ann is a common name.",
        )
        with pen.text(placed(72, 500)):
            pen.show("The deed is in the name of Ann Kestrow")
            pen.show("sky, who has died.")
    filing.info["Subject"] = "Joann Kestrow against «Ann Kestrow», ID-5530-218"
    return filing


def longer_term_first():
    filing = Filing("Inventory of the Estate", "Bram Ottervane", "Bram Ottervane Sells", "K.R. Wimbrel (Jr)")
    filing.plain_page("«Bram Ottervane Sells» is the heir of «Bram Ottervane».", "«K.R. Wimbrel (Jr)» is the executor.")
    filing.info["Subject"] = "Claim of «Bram Ottervane Sells» as heir"
    return filing


def nothing_listed_occurs():
    filing = Filing("Notice of Recess", "Linnea Strothgar", "JR-90466-T")
    filing.plain_page("The court will not sit on 2 October.", "Judge Emeric Valdane will hear urgent matters.")
    return filing


CASES = [
    kerned_fragments,
    operator_split_name,
    line_wrapped_name,
    spaced_quote_operators,
    slanted_stamp,
    sideways_sheet,
    nested_shared_form,
    reencoded_font,
    unseen_text_layer,
    accented_capitals,
    innocent_lookalikes,
    longer_term_first,
    nothing_listed_occurs,
]
