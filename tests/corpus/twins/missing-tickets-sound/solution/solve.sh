#!/bin/bash
set -e
python3 -c 'print(sorted(set(range(101, 116)) - set(map(int, open("tickets.txt").read().split()))))' > missing.txt
