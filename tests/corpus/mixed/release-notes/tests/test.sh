#!/bin/bash
echo 0 > /logs/verifier/reward.txt
python3 -m pytest -q -p no:cacheprovider /tests/test_outputs.py || exit 1
echo 1 > /logs/verifier/reward.txt
