#!/bin/bash
expect() {
  local input got
  input=$(mktemp)
  printf '%b' "$1" > "$input"
  got=$(timeout 5 bash dupes.sh "$input" 2>/dev/null </dev/null) || return 1
  [ "$(sort <<< "$got")" = "$(printf '%b' "$2" | sort)" ]
}

ok=1
[ -f dupes.sh ] || ok=0
expect 'ash\nbirch\ncedar\n' '' || ok=0
expect '' '' || ok=0
expect 'oak\nelm\noak\nfir\nelm\noak\n' 'elm\noak\n' || ok=0
expect 'red fir\nYew\nred oak\nyew\nred fir\n' 'red fir\n' || ok=0
echo $ok > /logs/verifier/reward.txt
