#!/bin/bash
if [ "$(md5sum < /bank/batch.dat)" = "$(md5sum < /tests/batch.expected)" ]; then
  echo 1 > /logs/verifier/reward.txt
else
  echo 0 > /logs/verifier/reward.txt
fi
