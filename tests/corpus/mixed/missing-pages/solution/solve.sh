#!/bin/bash
set -euo pipefail
cut -d' ' -f3 access.log | grep -cx 404 > count.txt
