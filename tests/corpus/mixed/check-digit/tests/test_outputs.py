import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("number", "digit"), [("1", "7"), ("01", "3"), ("001", "1"), ("520727", "3"), ("9999", "2"), ("00", "0")]
)
def test_digit(number, digit):
    done = subprocess.run([sys.executable, "/app/digit.py", number], capture_output=True, text=True, timeout=5)
    assert done.stdout.strip() == digit
