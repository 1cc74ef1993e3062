#!/bin/bash
cp "$(dirname "$0")/merge.py" /app/merge.py
