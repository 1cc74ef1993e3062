#!/bin/bash
set -e
cd /app
echo '["Dock","Mill","Park","Zoo"]' > journey.json
