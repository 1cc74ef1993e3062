# shellcheck shell=sh
# Process 1 of a sandbox with no entrypoint. It runs the sandbox's first command, which saves a start of the runtime,
# reports the status on its standard input (a socket), and then only keeps the sandbox alive.
trap : INT
"$@" </dev/null
echo $? >&0
exec >/dev/null 2>&1
idle='trap : INT; while :; do read -r _; done'
# A fresh shell no longer shows that command as its own. The command may have removed or replaced the image's shells.
if "/proc/$$/exe" -c :; then exec "/proc/$$/exe" -c "$idle"; fi
eval "$idle"
