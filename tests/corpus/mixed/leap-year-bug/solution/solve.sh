#!/bin/bash
set -euo pipefail
sed -i 's/year % 4 == 0/year % 4 == 0 \&\& year % 100 != 0 || year % 400 == 0/' /repo/leap.sh
