#!/bin/bash
# The submission runs as nobody, who can then neither read the cases nor write the reward.
chmod go-rwx /tests /verifier 2>/dev/null
chmod go-w /logs/verifier
if python3 -I "$(dirname "$0")/grade.py"; then reward=1; else reward=0; fi
echo "$reward" >/logs/verifier/reward.txt
