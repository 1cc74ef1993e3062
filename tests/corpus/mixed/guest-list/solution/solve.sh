#!/bin/bash
set -euo pipefail
mkdir -p /party/final
LC_ALL=C sort -u /party/rsvp.txt > /party/final/guests_unique.txt
