#!/bin/bash
echo 0 > /logs/verifier/reward.txt
pytest /tests/test_state.py -rA || exit 1
echo 1 > /logs/verifier/reward.txt
