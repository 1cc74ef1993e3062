#!/bin/bash
set -u
reward=0
python3 -m unittest discover -s /tests -v && reward=1
echo "$reward" > /logs/verifier/reward.txt
