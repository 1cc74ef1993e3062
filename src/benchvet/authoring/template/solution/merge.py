import json
import sys
from pathlib import Path

merged: list[list[int]] = []
for start, end in sorted(json.loads(Path(sys.argv[1]).read_text())):
    if merged and start <= merged[-1][1]:
        merged[-1][1] = max(merged[-1][1], end)
    elif start != end:
        merged.append([start, end])
Path(sys.argv[2]).write_text(json.dumps(merged))
