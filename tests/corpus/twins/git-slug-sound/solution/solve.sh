#!/bin/bash
set -e
sed -i 's/9\]"/9]+"/; s/lower())/lower()).strip("-")/' /repo/slug.py
