import subprocess
import sys

import pytest


def top(path):
    return subprocess.run(
        [sys.executable, "/app/topword.py", path], capture_output=True, text=True, timeout=5
    ).stdout.split()


def test_speech():
    assert top("/app/speech.txt") == ["we", "3"]


@pytest.mark.parametrize(
    ("text", "want"), [("b a c\nc B A", ["a", "2"]), ("Solo", ["solo", "1"]), ("a Z\tz  z z a", ["z", "4"])]
)
def test_other(tmp_path, text, want):
    (tmp_path / "in.txt").write_text(text)
    assert top(tmp_path / "in.txt") == want
