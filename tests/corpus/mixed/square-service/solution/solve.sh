#!/bin/bash
set -euo pipefail
cp /solution/server.py /srv/server.py
setsid nohup python3 /srv/server.py > /srv/server.log 2>&1 &
for _ in $(seq 100); do
  curl -fs --noproxy '*' http://127.0.0.1:8431/square/1 && exit 0
  sleep 0.1
done
exit 1
