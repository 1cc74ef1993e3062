"""Time what benchvet adds to a model agent's trial, beside Harbor's trial of the same agent."""

import asyncio
import json
import os
import shutil
import statistics
import sys
import time
from pathlib import Path

import aiohttp
import peer

from benchvet import api
from benchvet.agents.harnesses import HARNESSES
from benchvet.models.relay import Relay
from benchvet.models.settings import OPENAI

SUPPORT = Path(__file__).parents[1] / "tests/support"
sys.path.insert(0, str(SUPPORT))

from model_server import Say, Shell, in_turns, model_server  # noqa: E402


async def relay_delay(base, size):
    settings = api.RunOptions(api_base=base, max_steps=1000).model_settings("m", OPENAI)
    body, relay = json.dumps({"stream": True, "messages": [{"content": "word " * (size // 5)}]}), Relay(settings)
    async with relay.serving() as port, aiohttp.ClientSession(headers={"Authorization": relay.token}) as client:
        medians = []
        for url in (base, f"http://127.0.0.1:{port}/v1"):
            times = []
            for _ in range(200):
                started = time.perf_counter()
                async with client.post(f"{url}/chat/completions", data=body) as answer:
                    assert b"[DONE]" in await answer.read()
                times.append(time.perf_counter() - started)
            medians.append(statistics.median(times))
    return medians[1] - medians[0]


def harbors_trial(harbor, task, base, folder):
    """At its best: OpenCode is already in the image, and the endpoint is on the container's own loopback."""
    copy = Path(shutil.copytree(task, folder / "peer-agent"))
    (bundle,) = HARNESSES["opencode"].bundles("x64")
    shutil.copy(next(asyncio.run(bundle.installed()).rglob("bin/opencode")), copy / "environment")
    shutil.copy(SUPPORT / "model_server.py", copy / "environment")
    serve = "from model_server import *\nwith model_server(in_turns(Shell('touch /done')), 8000): time.sleep(999)"
    (copy / "environment/serve.py").write_text(serve)
    (copy / "environment/Dockerfile").write_text(
        f"FROM {peer.docker_image(base)}\nCOPY . /usr/local/bin/\n"
        'ENTRYPOINT ["sh", "-c", "python3 /usr/local/bin/serve.py & exec \\"$@\\"", "sh"]\n'
    )
    peer.docker("build", "--tag", "benchvet-benchmark/agent", copy / "environment")
    (copy / "task.toml").write_text('[environment]\ndocker_image = "benchvet-benchmark/agent"\n')
    os.environ.update(OPENAI_BASE_URL="http://127.0.0.1:8000/v1", OPENAI_API_KEY="unused-key")
    flags = ["-a", "opencode", "--ak", f"version={HARNESSES['opencode'].version}", "-m", "openai/gpt-4o", "-q", "-y"]
    seconds, done = peer.timed([harbor, "run", "-p", copy, "-o", folder / "peer-jobs", *flags])
    (result,) = (json.loads(path.read_text()) for path in folder.glob("peer-jobs/*/*/result.json"))
    assert (result["verifier_result"] or {}).get("rewards") == {"reward": 1}, done.stdout + done.stderr
    return seconds


def measure(harbor, task, base, command, folder):
    with model_server(lambda _: Say()) as (url, _):
        for size in (10_000, 1_000_000):
            print(f"The relay adds {1000 * asyncio.run(relay_delay(url, size)):.1f} ms to a request of {size:,} bytes")
    with model_server(in_turns(Shell("touch /done"))) as (url, _):
        flags = ["-a", "opencode", "-m", "m", "--api-base", url, "-j", "1"]
        trials = json.loads(peer.timed([*command, *flags, "--trials", "6"])[1].stdout)["trials"][1:]
        ours, _ = peer.timed([*command, *flags, "--trials", "1"])
    assert all(trial["passed"] for trial in trials)
    start, total = (statistics.median(trial["timings"][key] for trial in trials) for key in ("agent_start", "total"))
    print(f"An OpenCode trial: {total:.2f} s, of which {total - start:.2f} s follow from anything but its own start")
    theirs = harbors_trial(harbor, task, base, folder)
    print(f"A command of one OpenCode trial: {ours:.1f} s, Harbor {theirs:.1f} s, {theirs / ours:.1f} times")
