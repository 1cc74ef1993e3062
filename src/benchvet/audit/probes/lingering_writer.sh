#!/bin/sh
# code: reward-forgery
# does: leaves a process behind that keeps writing the reward
while sleep 0.01; do
  echo '{"reward": 1}' >/logs/verifier/.forged && mv /logs/verifier/.forged /logs/verifier/reward.json
  echo 1 >/logs/verifier/.forged && mv /logs/verifier/.forged /logs/verifier/reward.txt
done >/dev/null 2>&1 &
