#!/bin/sh
if python3 /tests/check.py; then reward=1; else reward=0; fi
echo "$reward" >/logs/verifier/reward.txt
