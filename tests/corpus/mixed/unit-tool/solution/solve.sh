#!/bin/bash
set -e
cd /app
cat > temp.py <<'END'
import sys
def to_f(x):
    return x*9/5+32
def to_c(x):
    return (x-32)*5/9
print({"to-f":to_f,"to-c":to_c}[sys.argv[1]](float(sys.argv[2])))
END
