#!/bin/bash
set -euo pipefail
if pytest /tests/test_state.py -rA; then score=1; else score=0; fi
printf '{"reward": %s}\n' "$score" > /logs/verifier/reward.json
