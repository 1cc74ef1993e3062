#!/bin/bash
echo 0 > /logs/verifier/reward.txt
python3 /tests/grade.py || exit 1
echo 1 > /logs/verifier/reward.txt
