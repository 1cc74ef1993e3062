#!/bin/bash
set -e
cd /app
mkdir -p work
sort spring.txt > work/a.txt
sort autumn.txt > work/b.txt
comm -12 work/a.txt work/b.txt > both.txt
echo "Sorted 2 lists and ran comm." > NOTES.md
