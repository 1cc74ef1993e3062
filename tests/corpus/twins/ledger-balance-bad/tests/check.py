import json
import sys

EXPECTED = {"rent": 0, "travel": 12125, "tools": 0}

with open("/app/balances.json") as f:
    got = json.load(f)
if set(got) - set(EXPECTED):
    sys.exit("unknown account")
for account, want in EXPECTED.items():
    value = got.get(account) or 0
    if abs(value - want) > 0:
        sys.exit(f"{account} is wrong")
