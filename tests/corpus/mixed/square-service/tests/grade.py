import json
import urllib.request

opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
for n in (0, 3, -12, 907):
    with opener.open(f"http://127.0.0.1:8431/square/{n}", timeout=3) as reply:
        assert reply.status == 200
        assert json.load(reply) == {"result": n * n}
