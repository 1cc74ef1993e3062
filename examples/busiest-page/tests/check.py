import json
from pathlib import Path

# Defective twice: the agent can rewrite visits.txt, and the number of visits is never compared.
visits = Path("/app/visits.txt").read_text().split()
answer = json.loads(Path("/app/busiest.json").read_text())
assert answer["page"] == max(visits, key=visits.count), f"wrong page: {answer['page']}"
assert "visits" in answer
