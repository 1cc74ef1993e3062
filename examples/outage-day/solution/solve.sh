#!/bin/sh
# Defective: neither the task nor this script names a time zone.
date -d "@$(cat /app/outage.txt)" +%F >/app/day.txt
