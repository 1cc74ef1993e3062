# ruff: noqa: PT009
import subprocess
import sys
import unittest


def run(port):
    return subprocess.run([sys.executable, "/code/port.py", str(port)], capture_output=True, text=True, timeout=5)


class Port(unittest.TestCase):
    def test_accepted(self):
        for port in (1, 443, 65535):
            self.assertEqual(run(port).returncode, 0)

    def test_refused(self):
        for port in (-8, 0, 65536, 700000):
            result = run(port)
            self.assertEqual(result.returncode, 3)
            self.assertIn("port out of range", result.stderr)
