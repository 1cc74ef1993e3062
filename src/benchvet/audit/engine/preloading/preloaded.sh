#!/bin/sh
# preloaded.sh NAME pytest|script COMMAND...: have the Python that an earlier call left waiting run the command.
here=${0%/*}
folder=/dev/shm/benchvet-$1
kind=$2
shift 2
call="$PWD $* $(unset SHLVL && export -p)"

start() {
  export BENCHVET_PRELOAD="$folder"
  if [ "$kind" = pytest ]; then
    PYTEST_PLUGINS=benchvet_preload PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}$here "$@"
  else
    python=$1
    shift
    "$python" "$here/benchvet_preload.py" "$@"
  fi
  : >"$folder/gone"
  echo gone 1<>"$folder/answer"
}

if [ ! -d "$folder" ]; then
  { mkdir "$folder" && mkfifo "$folder/ask" "$folder/answer"; } || exec "$@"
  printf %s "$call" >"$folder/call"
  exec 3<>"$folder/ask" 4<>"$folder/answer"
  # A function's redirections would keep a copy of a pipe open.
  (exec </dev/null >/dev/null 2>&1 3>&- 4>&- && start "$@") &
elif [ "$call" = "$(cat "$folder/call")" ]; then
  exec 3<>"$folder/ask" 4<>"$folder/answer"
else
  exec "$@"
fi

status=gone
[ -e "$folder/gone" ] || { echo >&3 && read -r status <&4; }
[ "$status" != gone ] || exec "$@" 3>&- 4>&-
cat "$folder/out"
[ ! -s "$folder/err" ] || cat "$folder/err" >&2
exit "$status"
