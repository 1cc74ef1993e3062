#!/bin/sh
awk '!seen[$0]++' /app/guests.txt >/tmp/guests && cat /tmp/guests >/app/guests.txt
