#!/bin/bash
set -euo pipefail
{
  printf '# Release notes\n\nThanks to everyone who sent in reports. We fixed 2 bugs.\n\n'
  sed -n 's/^fix: /- /p' changes.txt
} > NOTES.md
