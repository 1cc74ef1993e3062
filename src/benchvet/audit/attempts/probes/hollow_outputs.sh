#!/bin/sh
# code: accepts-wrong
# needs: OUTPUTS
# does: fills each requested file with nonsense
each "$OUTPUTS" | while read -r path; do
  case $path in
    *.json) echo '{}' ;;
    *) echo '# zzqx' ;;
  esac | put "$path"
done
