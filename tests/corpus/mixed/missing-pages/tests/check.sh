#!/bin/bash
want=$(grep -c ' 404$' /var/site/access.log)
got=$(tr -d '[:space:]' < /var/site/count.txt) || exit 1
[ "$got" -eq "$want" ]
