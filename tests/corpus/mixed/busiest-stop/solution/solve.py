import json
from collections import Counter
from pathlib import Path

n = Counter()
for line in Path("boardings.tsv").read_text().splitlines()[1:]:
    stop, count = line.split("\t")
    n[stop] += int(count)
stop, count = n.most_common(1)[0]
Path("busiest.json").write_text(json.dumps({"stop": stop, "boardings": count}, indent=4))
