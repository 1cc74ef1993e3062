#!/bin/bash
set -euo pipefail
cp /solution/spans.py /app/
