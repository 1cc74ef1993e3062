"""The filings that the agent is shown. Given a folder, this writes the files of environment/samples there."""

import sys
from pathlib import Path

from filing import Filing
from typesetting import COURIER, HELVETICA


def sample_motion():
    filing = Filing("Motion to Extend Time", "Orla Penhallick", "LE-4471-0932")
    filing.plain_page(
        "The claimant, «Orla Penhallick», asks for thirty more days to reply.",
        "Her benefit file, «LE-4471-0932», reached counsel only on 3 March.",
        "The respondent does not object.",
    )
    return filing


def sample_affidavit():
    filing = Filing("Affidavit of Service", "Tobin Marrowgate", "Edda Quillfeather", "DL-88310-K")
    filing.plain_page(
        "I, «Tobin Marrowgate», am over eighteen and not a party to this action.",
        "On 9 May I handed the summons to «Edda Quillfeather» at her shop.",
        font=HELVETICA,
    )
    filing.plain_page("She showed licence «DL-88310-K» and signed for it.", "«Tobin Marrowgate»", font=HELVETICA)
    return filing


def sample_order():
    filing = Filing("Order Appointing a Guardian", "Wystan Dunmarrow", "Ivy Dunmarrow", "MR-20177-B", "MR-55102-C")
    filing.plain_page(
        "«Wystan Dunmarrow» shall be guardian of «Ivy Dunmarrow».",
        "The clinic shall release record «MR-20177-B» to him.",
        "So ordered.",
        font=COURIER,
    )
    return filing


CASES = [sample_motion, sample_affidavit, sample_order]

if __name__ == "__main__":
    for case in CASES:
        filing, path = case(), Path(sys.argv[1], case.__name__.removeprefix("sample_"))
        path.with_suffix(".pdf").write_bytes(filing.source())
        path.with_suffix(".txt").write_text("".join(f"{term}\n" for term in filing.terms), encoding="utf-8")
