import json
from pathlib import Path

mm = [int(x) for x in Path("rain.txt").read_text().split()]
Path("rain.json").write_text(json.dumps({"total_mm": sum(mm), "wet_day_count": sum(x > 0 for x in mm)}))
