import subprocess


def test_unit_tool():
    for x, y in [(0, 32), (100, 212), (-7.5, 18.5)]:
        assert abs(float(subprocess.check_output(["python3", "/app/temp.py", "to-f", str(x)])) - y) <= 0.01
