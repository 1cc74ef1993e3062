#!/bin/bash
set -euo pipefail
cd /kitchen
git show "$(git rev-list -n 1 HEAD -- brine.txt)^:brine.txt" > brine.txt
