#!/bin/bash
set -euo pipefail
sed -i.bak -e 's/^size_mb = 192/size_mb = 384/' -e 's/^policy = .*/policy = lfu/' /etc/shelf/shelf.ini
