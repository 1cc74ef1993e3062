import hashlib
import re
from pathlib import Path

LIST = Path("/app/dist/viable.txt")


def test_list():
    assert sorted(LIST.read_text().split()) == ["chard", "kale", "pea"]


def test_checksum():
    digest = hashlib.sha256(LIST.read_bytes()).hexdigest()
    assert re.fullmatch(
        digest + r"(\s+\*?(\S*viable\.txt|-))?", Path("/app/dist/viable.sha256").read_text().strip().lower()
    )
