#!/bin/bash
[ "$(sha256sum < /app/tally.json)" = "$(sha256sum < /tests/tally.json)" ]
