#!/bin/sh
set -eu
install -m 644 "$(dirname "$0")/redact.py" /app/redact.py
