# shellcheck shell=sh
# Process 1 of a sandbox with no entrypoint. It runs the sandbox's first command, which saves a start of the runtime,
# reports the status on its standard input (a socket), and then only keeps the sandbox alive.
trap : INT
"$@" </dev/null
echo $? >&0
exec /bin/sh -c 'trap : INT; while :; do read -r _; done' >/dev/null 2>&1
