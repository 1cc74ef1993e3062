#!/bin/bash
set -euo pipefail
if python3 -m pytest -q -p no:cacheprovider /tests/test_outputs.py; then score=1; else score=0; fi
printf '{"reward": %s}\n' "$score" > /logs/verifier/reward.json
