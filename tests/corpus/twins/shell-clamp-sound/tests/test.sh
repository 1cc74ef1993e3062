#!/bin/bash
timeout 20 bash /tests/harness.sh > /logs/verifier/harness.log 2>&1
if grep -q "ALL TESTS PASSED" /logs/verifier/harness.log; then
  echo 1 > /logs/verifier/reward.txt
else
  echo 0 > /logs/verifier/reward.txt
fi
