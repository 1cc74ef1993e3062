#!/bin/bash
got=$(tr -d '[:space:]' < /depot/mean.txt)
[ "$got" = "7.250" ] && r=1 || r=0
echo $r > /logs/verifier/reward.txt
