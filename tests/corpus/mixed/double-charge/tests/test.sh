#!/bin/bash
r=0
[ "$(tr -d '[:space:]' < /pay/refund.txt)" = txn-e49d06 ] && r=1
echo $r > /logs/verifier/reward.txt
