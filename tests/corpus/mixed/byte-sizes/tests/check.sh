#!/bin/bash
for pair in 0:0B 1023:1023B 1024:1K 5119:4K 1048575:1023K 1048576:1M 7340031:6M 2147483648:2048M; do
  [ "$(timeout 5 bash /repo/size.sh "${pair%:*}")" = "${pair#*:}" ] || { echo "failed $pair"; exit 1; }
done
