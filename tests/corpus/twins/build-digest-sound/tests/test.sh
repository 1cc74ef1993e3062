#!/bin/bash
reward=0
if [[ "$(cat /app/build_id.txt)" =~ ^[[:space:]]*23d857b6a378[[:space:]]*$ ]]; then
  reward=1
fi
echo "$reward" > /logs/verifier/reward.txt
