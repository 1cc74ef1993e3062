#!/bin/bash
set -euo pipefail
if python3 -m unittest discover -s /tests -v; then score=1; else score=0; fi
printf '{"reward": %s}\n' "$score" > /logs/verifier/reward.json
