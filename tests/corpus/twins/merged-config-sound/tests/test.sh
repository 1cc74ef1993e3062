#!/bin/sh
if [ "$(sha256sum < /etc/svc/merged.json)" = "$(sha256sum < /tests/expected.json)" ]; then
  echo 1
else
  echo 0
fi > /logs/verifier/reward.txt
