#!/bin/bash
set -e
cat > /opt/lib/clamp.sh <<'SH'
clamp() {
  if [ "$1" -lt "$2" ]; then
    echo "$2"
  elif [ "$1" -gt "$3" ]; then
    echo "$3"
  else
    echo "$1"
  fi
}
SH
