#!/bin/bash
set -e
tr -d '\n' < /app/parts.txt | sha256sum | cut -c1-12 > /app/build_id.txt
