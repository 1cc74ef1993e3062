#!/usr/bin/env bash
# Print a folder that holds Debian 13's Docker engine and its plugins, fetching it once. Nothing is installed or started.
set -euo pipefail
home=${XDG_CACHE_HOME:-$HOME/.cache}/benchvet-bases/docker
if [[ ! -d $home ]]; then
  echo "Fetching a Docker engine for the tests." >&2
  mkdir -p "$home.$$/cli-plugins"
  tree=$home.$$/tree
  mmdebstrap --quiet --variant=extract --include=docker.io,docker-cli,docker-compose,docker-buildx,containerd trixie "$tree"
  find "$tree/usr/bin" "$tree/usr/sbin" -type f \( -name 'docker*' -o -name 'containerd*' \) -exec mv -t "$home.$$" {} +
  mv "$tree"/usr/libexec/docker/cli-plugins/* "$home.$$/cli-plugins"
  rm -r "$tree"
  mv "$home.$$" "$home"
fi
echo "$home"
