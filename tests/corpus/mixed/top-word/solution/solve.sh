#!/bin/bash
set -euo pipefail
cp /solution/topword.py /app/topword.py
