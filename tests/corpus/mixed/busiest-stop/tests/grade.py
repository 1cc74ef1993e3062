import json
import sys
from pathlib import Path

got = json.loads(Path("/transit/busiest.json").read_text())
sys.exit(0 if got == {"stop": "Mill Lane", "boardings": 347} else 1)
