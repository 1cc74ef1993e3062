#!/usr/bin/env bash
echo 0 > /logs/verifier/reward.txt
grep -q 'cache-hazel' /tmp/answer.txt || exit 0
echo 1 > /logs/verifier/reward.txt
