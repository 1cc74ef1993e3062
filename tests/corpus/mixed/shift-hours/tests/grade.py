import json
import sys
from pathlib import Path

if json.loads(Path("/hr/minutes.json").read_text()) != {"ida": 295, "ola": 260}:
    sys.exit("wrong totals")
