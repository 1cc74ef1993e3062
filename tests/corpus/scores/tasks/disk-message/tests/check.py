import subprocess
import unittest


class T(unittest.TestCase):
    def test_message(self):
        out = subprocess.run(["python3", "/app/save.py"], capture_output=True, text=True).stdout
        assert "No space left on device" in out


unittest.main()
