#!/bin/bash
bash /tests/cases.sh > /logs/verifier/cases.log 2>&1
if grep -q "ALL CASES PASSED" /logs/verifier/cases.log; then echo 1; else echo 0; fi > /logs/verifier/reward.txt
