#!/bin/bash
[ "$(tr -d '\r ' < /work-area/out/both.txt | grep . | LC_ALL=C sort)" = $'B204\nB350\nB921' ]
