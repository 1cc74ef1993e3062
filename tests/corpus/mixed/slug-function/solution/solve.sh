#!/bin/bash
set -euo pipefail
cat > /code/slug.sh <<'SH'
slug() {
  echo "$1" | tr 'A-Z' 'a-z' | tr -s ' ' '-'
}
SH
