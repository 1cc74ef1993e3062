# shellcheck shell=sh
# Process 1 of a sandbox with no entrypoint. It runs the sandbox's first command, which saves a start of the runtime,
# reports the status on its standard input (a socket), and then only keeps the sandbox alive.
trap : INT
"$@" </dev/null
status=$?
exec >/dev/null 2>&1
# A fresh shell no longer shows that command as its own. The command may have removed or replaced the image's shells.
fresh=/proc/$$/exe
"$fresh" -c : || fresh=
echo "$status" >&0
idle='trap : INT; while :; do read -r _; done'
[ -z "$fresh" ] || exec "$fresh" -c "$idle"
eval "$idle"
