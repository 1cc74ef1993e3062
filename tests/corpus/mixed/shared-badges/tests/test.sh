#!/bin/bash
set -euo pipefail
if bash /tests/check.sh; then score=1; else score=0; fi
printf '{"reward": %s}\n' "$score" > /logs/verifier/reward.json
