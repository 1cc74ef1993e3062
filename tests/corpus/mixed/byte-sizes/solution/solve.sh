#!/bin/bash
set -euo pipefail
sed -i '2a if (( n >= 1048576 )); then echo "$((n / 1048576))M"; exit; fi' /repo/size.sh
