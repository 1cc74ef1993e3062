#!/bin/bash
set -euo pipefail
if python3 /tests/grade.py; then score=1; else score=0; fi
printf '{"reward": %s}\n' "$score" > /logs/verifier/reward.json
