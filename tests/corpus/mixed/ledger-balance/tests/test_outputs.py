import csv
import hashlib
from pathlib import Path

import yaml


def test_balances():
    raw = Path("/app/ledger.csv").read_bytes()
    assert hashlib.sha256(raw).hexdigest() == "4a31e4fe2d80b55bc814d41f8820dbc9f219085bd3c63e8da24fd63c0ae982e4"
    want = {}
    for account, cents in list(csv.reader(raw.decode().splitlines()))[1:]:
        want[account] = want.get(account, 0) + int(cents)
    assert yaml.safe_load(Path("/app/balances.yaml").read_text()) == want
