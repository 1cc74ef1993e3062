#!/bin/bash
set -e
sed -i 's/^hours = 0/hours, minutes = divmod(minutes, 60)/' hms.py
