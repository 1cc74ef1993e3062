#!/bin/bash
mkdir -p /logs/verifier
python3 /tests/check.py
status=$?
echo $((status == 0)) > /logs/verifier/reward.txt
