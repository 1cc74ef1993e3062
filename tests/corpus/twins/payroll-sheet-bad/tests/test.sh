#!/bin/sh
reward=0
python3 -m pytest /tests/check.py -rA && reward=1
printf '{"reward": %s}\n' "$reward" > /logs/verifier/reward.json
