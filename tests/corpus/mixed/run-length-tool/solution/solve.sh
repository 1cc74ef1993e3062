#!/bin/bash
set -euo pipefail
cp /solution/rle.py /app/rle.py
