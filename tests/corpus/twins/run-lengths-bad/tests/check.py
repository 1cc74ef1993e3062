import sys

import pytest


def encode(text):
    sys.path.insert(0, "/app")
    import rle

    return rle.encode(text)


@pytest.mark.parametrize(
    ("text", "want"), [("", ""), ("x", "x1"), ("aaAbbba", "a2A1b3a1"), ("z" * 12, "z12"), ("  77!", " 272!1")]
)
def test_encode(text, want):
    assert encode(text) == want
