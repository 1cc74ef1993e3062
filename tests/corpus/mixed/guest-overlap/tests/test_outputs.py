from pathlib import Path


def test_guest_overlap():
    assert sorted(Path("/app/both.txt").read_text().split()) == ["kofi", "mei", "pia"]
