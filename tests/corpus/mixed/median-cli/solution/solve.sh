#!/bin/bash
set -euo pipefail
install -m 755 /solution/median.py /app/median.py
