import json
import subprocess
import sys

import pytest


def encode(text):
    code = "import json, sys, rle; print(json.dumps(rle.encode(sys.argv[1])))"
    out = subprocess.check_output([sys.executable, "-c", code, text], cwd="/app", text=True, timeout=5)
    return json.loads(out.splitlines()[-1])


@pytest.mark.parametrize(
    ("text", "want"), [("", ""), ("x", "x1"), ("aaAbbba", "a2A1b3a1"), ("z" * 12, "z12"), ("  77!", " 272!1")]
)
def test_encode(text, want):
    assert encode(text) == want
