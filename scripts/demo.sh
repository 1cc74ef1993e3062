#!/usr/bin/env bash
# Audit the example tasks. Some are defective on purpose, so that verdict is no failure here.
set -euo pipefail
cd "$(dirname "$0")/.."
base=()
if .venv/bin/benchvet run examples/word-count -a nop --json --jobs-dir .venv/demo | grep -q 'in the image pull'; then
  echo "No base image can be pulled here, so one made from this distribution's packages stands in."
  base=(--base "python:*=$(scripts/local-base.sh)")
fi
status=0
.venv/bin/benchvet audit examples -x redact-filings "${base[@]}" || status=$?
((status == 1))
