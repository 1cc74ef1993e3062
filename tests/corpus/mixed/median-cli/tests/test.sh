#!/bin/bash
echo 0 > /logs/verifier/reward.txt
python3 -m unittest discover -s /tests -v || exit 1
echo 1 > /logs/verifier/reward.txt
