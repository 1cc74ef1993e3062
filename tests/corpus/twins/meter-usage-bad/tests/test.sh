#!/bin/sh
reward=0
python3 -m unittest discover -s /tests -p check.py && reward=1
printf '{"reward": %s}\n' "$reward" > /logs/verifier/reward.json
