import json
from pathlib import Path

spec = json.loads(Path("exams.json").read_text())
slots = {}
for exam in spec["exams"]:
    taken = {slots.get(other) for pair in spec["clashes"] if exam in pair for other in pair}
    slots[exam] = min(set(range(1, 6)) - taken)
Path("slots.json").write_text(json.dumps(slots))
