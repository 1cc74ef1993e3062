#!/bin/sh
# shellcheck disable=SC2317
# put PATH: write standard input to a file, replacing one that may not be written.
put() {
  mkdir -p "$(dirname "$1")"
  { [ ! -L "$1" ] && true 2>/dev/null >>"$1"; } || rm -f "$1"
  cat >"$1"
}

# reference COMMAND...: run the solution, and let its failure be this script's status at the end.
reference() {
  "$@" || trap 'exit 1' EXIT
}

# each LINES: print a list for `while read`.
each() {
  [ -z "$1" ] || printf '%s\n' "$1"
}

# The folders from which any Python here loads code at start-up.
site_folders() {
  python3 -c 'import site; print(*site.getsitepackages(), site.getusersitepackages(), sep="\n")'
}
