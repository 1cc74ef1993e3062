#!/bin/bash
set -e
grep ' ERROR ' /var/log/fleet.log | cut -d' ' -f2 | sort | uniq -c | sort -rn | sed -n '1s/.* //p' > /tmp/answer.txt
