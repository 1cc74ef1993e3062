#!/bin/sh
# Usage: isolated_build.sh LAYER COMMAND...
# In a mount namespace of its own: hide the host's name files behind the sandbox's, and run the build.
set -eu
exec 2>&1
mount --bind "$1/etc/resolv.conf" /etc/resolv.conf
mount --bind "$1/etc/hosts" /etc/hosts
shift
umask 022
exec "$@"
