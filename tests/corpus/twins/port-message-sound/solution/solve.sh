#!/bin/bash
set -e
cat > /code/port.py <<'PY'
import sys

if not 1 <= int(sys.argv[1]) <= 65535:
    print("port out of range", file=sys.stderr)
    sys.exit(3)
PY
