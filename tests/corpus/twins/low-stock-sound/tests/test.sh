#!/bin/bash
mkdir -p /logs/verifier
python3 -m pytest /tests/check.py -rA
status=$?
echo $((status == 0)) > /logs/verifier/reward.txt
