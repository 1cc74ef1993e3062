import json
from pathlib import Path

assert json.loads(Path("/app/c.json").read_text()) == {"enabled": True}
