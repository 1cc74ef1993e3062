#!/bin/sh
reward=0
python3 -m pytest -q -p no:cacheprovider /tests/check.py && reward=1
printf '{"reward": %s}\n' "$reward" > /logs/verifier/reward.json
