#!/bin/bash
set -e
cat > dupes.sh <<'SH'
#!/bin/bash
sort "$1" | uniq -d
SH
