#!/bin/bash
set -u
reward=0
python3 /tests/grade.py && reward=1
echo "$reward" > /logs/verifier/reward.txt
