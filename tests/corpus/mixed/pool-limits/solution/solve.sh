#!/bin/bash
set -euo pipefail
cat > pool.toml <<'TOML'
[pool]
name = "primary"
min_size = 4
max_size = 40
idle_seconds = 300
TOML
