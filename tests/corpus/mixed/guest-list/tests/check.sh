#!/bin/bash
[ "$(tr -d '\r' < /party/final/guests_unique.txt | grep .)" = $'Emil\nKofi\nNoor\nTess' ]
