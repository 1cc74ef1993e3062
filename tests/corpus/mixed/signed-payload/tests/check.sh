#!/bin/bash
want=$(printf '%s' '{"amount":1250,"currency":"EUR","to":"acct-77"}' | sha256sum)
[ "$(sha256sum < /sign/payload.json)" = "$want" ]
