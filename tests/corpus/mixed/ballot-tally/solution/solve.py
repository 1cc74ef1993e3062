import json
from collections import Counter
from pathlib import Path

Path("/app/tally.json").write_text(json.dumps(Counter(Path("/app/ballots.txt").read_text().split())) + "\n")
