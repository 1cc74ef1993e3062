import json
import statistics
from pathlib import Path

v = [float(x) for x in Path("gauge.txt").read_text().split()]
Path("spread.json").write_text(json.dumps({"n": len(v), "mean": statistics.mean(v), "stdev": statistics.stdev(v)}))
