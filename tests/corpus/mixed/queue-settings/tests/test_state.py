from pathlib import Path

import yaml

FILE = Path("/etc/queue/queue.yaml")


def test_values():
    assert yaml.safe_load(FILE.read_text()) == {"broker": "mq.internal", "workers": 6, "mode": "fanout"}


def test_broker_is_a_string():
    assert 'broker: "mq.internal"' in FILE.read_text()
