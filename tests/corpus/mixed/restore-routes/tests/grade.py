from pathlib import Path

assert (
    Path("/var/router/routes.json").read_bytes() == b'{"serial": 42, "count": 3, "routes": ["east", "west", "dock"]}\n'
)
