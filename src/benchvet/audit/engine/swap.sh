#!/bin/bash
# Every bash loads this. Before each command it looks whether $SWAP_PATH has been written, and then changes it.
is_as_written() {
  [[ -f $SWAP/written && -f $SWAP_PATH && $(<"$SWAP_PATH") == "$(<"$SWAP/written")" ]]
} 2>/dev/null

swap() {
  if [[ -e $SWAP/during ]] || ! is_as_written; then return 0; fi
  echo /proc/[0-9]* >"$SWAP/during"
  local built
  while read -r built; do
    [[ ! $built -nt $SWAP/before ]] || : >"$SWAP/late"
  done <<<"$SWAP_BUILT"
  if [[ -f $SWAP/instead ]]; then cat "$SWAP/instead" >"$SWAP_PATH"; else rm -f "$SWAP_PATH"; fi
}

# It was too late if a program had been built, or a service had been started that is still running.
swapped_in_time() {
  if [[ ! -e $SWAP/during || -e $SWAP/late ]] || is_as_written; then return 1; fi
  local process
  for process in $(<"$SWAP/during"); do
    [[ ! -s $process/cmdline && ! -e $process/exe ]] && continue
    [[ $process == "/proc/$$" || " $(<"$SWAP/before") " == *" $process "* ]] || return 1
  done
}

set -T
trap swap DEBUG
