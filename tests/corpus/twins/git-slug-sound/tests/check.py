import json
import subprocess
import sys

CASES = {
    "Hello,  World!": "hello-world",
    "--Top 10 -- of 1999--": "top-10-of-1999",
    " snake_case.name ": "snake-case-name",
    "The quick brown fox jumps over a LAZY dog 2345678": "the-quick-brown-fox-jumps-over-a-lazy-dog-2345678",
    "na\u00efve": "na-ve",
    "?!": "",
    "": "",
}
DRIVER = "import json, sys, slug; print(json.dumps([slug.slugify(t) for t in json.load(sys.stdin)]))"


def test_slugs():
    run = subprocess.run(
        [sys.executable, "-c", DRIVER],
        input=json.dumps(list(CASES)),
        cwd="/repo",
        capture_output=True,
        text=True,
        timeout=10,
        check=True,
    )
    assert json.loads(run.stdout.splitlines()[-1]) == list(CASES.values())
