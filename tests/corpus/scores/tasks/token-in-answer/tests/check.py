import json
from pathlib import Path

assert {"token", "retries"} <= json.loads(Path("/app/config.json").read_text()).keys()
