import csv
from collections import Counter
from pathlib import Path

import yaml

total = Counter()
for r in csv.DictReader(Path("ledger.csv").read_text().splitlines()):
    total[r["account"]] += int(r["cents"])
Path("balances.yaml").write_text(yaml.safe_dump(dict(total)))
