#!/bin/bash
[ "$(sha256sum < /kitchen/brine.txt)" = "$(printf 'water 1000\nsalt 55\ndill 12\n' | sha256sum)" ]
