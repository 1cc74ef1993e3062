#!/usr/bin/env bash
# Print the path of a small root file system made from this distribution's packages, building it once.
set -euo pipefail
# shellcheck source=/dev/null
. /etc/os-release
packages=python3,python3-pytest,python3-pip,python3-yaml,python3-openpyxl,python-is-python3,curl,git
cache=${XDG_CACHE_HOME:-$HOME/.cache}/benchvet-bases
tar=$cache/$VERSION_CODENAME-$(cksum <<<"$packages" | cut -d' ' -f1).tar
if [[ ! -f $tar ]]; then
  echo "Building a base image from $PRETTY_NAME's packages. This takes a minute, once." >&2
  mkdir -p "$cache"
  components=main
  [[ $ID != ubuntu ]] || components=main,universe
  mmdebstrap --quiet --variant=apt --components="$components" --include="$packages" \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    --dpkgopt='path-exclude=/usr/share/man/*' "$VERSION_CODENAME" - >"$tar.$$"
  mv "$tar.$$" "$tar"
fi
echo "$tar"
