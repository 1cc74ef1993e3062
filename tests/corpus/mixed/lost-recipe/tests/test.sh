#!/bin/bash
set -u
reward=0
bash /tests/check.sh && reward=1
echo "$reward" > /logs/verifier/reward.txt
