import json
from collections import Counter
from pathlib import Path


def clock(text):
    return int(text[:2]) * 60 + int(text[3:])


total = Counter()
for who, start, end in map(str.split, Path("shifts.txt").read_text().splitlines()):
    total[who] += clock(end) - clock(start)
Path("minutes.json").write_text(json.dumps(total))
