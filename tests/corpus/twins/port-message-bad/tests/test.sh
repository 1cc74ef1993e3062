#!/bin/bash
if python3 -m unittest discover -s /tests -p check.py; then
  echo 1 > /logs/verifier/reward.txt
else
  echo 0 > /logs/verifier/reward.txt
fi
