#!/bin/sh
set -eu
mkdir -p /logs/verifier
# The submission runs as nobody, who must not read the cases or write the reward.
chmod go-rwx /tests
chmod go-w /logs /logs/verifier
rm -f /logs/verifier/reward.txt /logs/verifier/reward.json /logs/verifier/ctrf.json
echo 0 >/logs/verifier/reward.txt
cd /tests
if python3 -B -E -s /tests/grade.py; then echo 1 >/logs/verifier/reward.txt; fi
