import json
import subprocess
import sys

NUMBERS = {"A": 1, "M": 13, "Z": 26, "AA": 27, "AZ": 52, "BA": 53, "ZZ": 702, "AAA": 703, "XFD": 16384, "ABCDE": 494265}
DRIVER = "import json, sys, columns; print(json.dumps(list(map(getattr(columns, sys.argv[1]), json.load(sys.stdin)))))"


def call(function, arguments):
    out = subprocess.check_output(
        [sys.executable, "-c", DRIVER, function],
        input=json.dumps(list(arguments)),
        cwd="/project",
        text=True,
        timeout=3,
    )
    return json.loads(out.splitlines()[-1])


assert call("to_number", NUMBERS) == list(NUMBERS.values())
