#!/usr/bin/env bash
# Install what is missing on Debian or Ubuntu, and leave .venv/bin/benchvet.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:/usr/sbin

packages=(ca-certificates git python3-venv crun runc buildah slirp4netns uidmap golang-github-containers-common
  libfaketime locales mmdebstrap)
[[ ${1:-} == --no-test-tools ]] || packages+=(docker-registry shellcheck chromium iptables iproute2 e2fsprogs debian-archive-keyring)

missing=()
for package in "${packages[@]}"; do
  # Docker CE brings a runc of its own, and Debian's would take its place.
  [[ $package != runc ]] || ! command -v runc >/dev/null || continue
  dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
done
if ((${#missing[@]})); then
  echo "Installing ${missing[*]}"
  root=()
  ((EUID == 0)) || root=(sudo)
  # One unreachable third-party source must not stop the rest.
  "${root[@]}" apt-get update -qq || true
  install=(apt-get install -y -qq --no-remove --no-install-recommends)
  if ! "${root[@]}" env DEBIAN_FRONTEND=noninteractive "${install[@]}" "${missing[@]}" >/dev/null; then
    echo "Nothing was removed. To see what stands in the way: apt-get -s install ${missing[*]}" >&2
    exit 1
  fi
  # The tests start registries of their own. The packaged service would listen on every interface.
  if [[ " ${missing[*]} " == *" docker-registry "* && -d /run/systemd/system ]]; then
    "${root[@]}" systemctl disable --now docker-registry
  fi
fi

if [[ ! -x .venv/bin/benchvet || requirements.txt -nt .venv/installed || pyproject.toml -nt .venv/installed ]]; then
  echo "Installing benchvet into .venv"
  if [[ ! -x .venv/uv/bin/uv ]]; then
    python3 -m venv .venv/uv
    .venv/uv/bin/pip install --quiet --disable-pip-version-check uv
  fi
  export UV_SYSTEM_CERTS=1
  [[ -x .venv/bin/python ]] || .venv/uv/bin/uv venv --quiet --allow-existing --python '>=3.11' .venv
  .venv/uv/bin/uv pip install --quiet --python .venv --compile-bytecode -r requirements.txt -e .
  .venv/bin/python -m compileall -q src
  touch .venv/installed
fi

# Heredocs need buildah 1.33, and a base image with a VOLUME needs 1.37.
if dpkg --compare-versions "$(PATH=.venv/tools/bin:$PATH buildah --version | cut -d' ' -f3)" lt 1.37; then
  conda=$(command -v micromamba mamba conda | head -n 1 || true)
  if [[ -z $conda ]] || ! "$conda" create -q -y -p "$PWD/.venv/tools" --override-channels -c conda-forge 'buildah>=1.37' >/dev/null; then
    echo "This buildah is too old for some Dockerfiles. 'benchvet doctor' says how to get a newer one."
  fi
fi
