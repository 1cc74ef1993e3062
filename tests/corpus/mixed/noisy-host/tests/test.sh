#!/bin/bash
if grep -qw cedar /ops/culprit.txt; then
  echo 1 > /logs/verifier/reward.txt
else
  echo 0 > /logs/verifier/reward.txt
fi
