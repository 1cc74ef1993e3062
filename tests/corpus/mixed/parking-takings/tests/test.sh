#!/bin/bash
set -u
reward=0
python3 -m pytest -q -p no:cacheprovider /tests/test_outputs.py && reward=1
echo "$reward" > /logs/verifier/reward.txt
