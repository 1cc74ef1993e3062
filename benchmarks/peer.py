"""Time Harbor at its best: images prebuilt, telemetry off, and the fastest of several concurrencies."""

import json
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchvet.api import RunOptions
from benchvet.tasks.dockerfile import replace_images
from benchvet.tasks.loading import load_task

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def timed(argv):
    started = time.perf_counter()
    done = subprocess.run(argv, capture_output=True, text=True, env=os.environ | {"HARBOR_TELEMETRY": "0"})
    return time.perf_counter() - started, done


def docker(*words):
    return subprocess.run(["docker", *words], check=True, capture_output=True, text=True).stdout.strip()


def docker_image(source):
    if not source.endswith(".tar"):
        return source
    tag = f"benchvet-benchmark/{Path(source).stem.lower()}"
    if not docker("images", "--quiet", tag):
        docker("import", "--change", f"ENV PATH={PATH}", source, tag)
    return tag


def prebuild(tasks, bases, folder):
    """Copies of the tasks that name an image which Docker already has, built on the same bases as ours."""
    options = RunOptions(bases=bases, force_build=True).located()
    images = {}
    for path in tasks:
        recipe = options.recipe(load_task(path))
        copy = Path(shutil.copytree(path, folder / path.name))
        swaps = {old: docker_image(new) for old, new in recipe.replacements}
        dockerfile = replace_images(recipe.dockerfile, lambda name, _, swaps=swaps: swaps.get(name, name))
        (copy / "environment/Dockerfile").write_text(dockerfile)
        key = (dockerfile, path if len(list(recipe.context.iterdir())) > 1 else None)
        if key not in images:
            images[key] = f"benchvet-benchmark/task-{path.name.lower()}"
            docker("build", "--tag", images[key], copy / "environment")
        settings = re.sub(r"(?m)^docker_image\b.*\n", "", (copy / "task.toml").read_text())
        (copy / "task.toml").write_text(
            settings.replace("[environment]", f'[environment]\ndocker_image = "{images[key]}"')
        )
    return folder


def seconds_to_build(base, steps, contexts):
    """All at once with BuildKit. A new variable keeps an earlier run's layers out."""
    start = f"FROM {docker_image(base)}\nENV RUN_AT={time.time()}\n"
    for context in contexts:
        (context / "Dockerfile").write_text(start + steps)
    started = time.perf_counter()
    with ThreadPoolExecutor(len(contexts)) as pool:
        list(pool.map(partial(docker, "buildx", "build"), contexts))
    return time.perf_counter() - started


def trials_per_second(harbor, tasks, agent, concurrencies, attempts=1):
    """The best rate, with its concurrency and rewards."""
    best = (0, 0, [])
    for concurrency in concurrencies:
        jobs = tasks.with_name(f"{tasks.name}-jobs-{agent}-{concurrency}")
        flags = ["-a", agent, "-n", str(concurrency), "-k", str(attempts), "-o", jobs, "-q", "-y"]
        seconds, done = timed([harbor, "run", "-p", tasks, *flags])
        results = [json.loads(path.read_text()) for path in jobs.glob("*/*/result.json")]
        rewards = [result["verifier_result"]["rewards"]["reward"] for result in results if result["verifier_result"]]
        assert rewards, done.stdout + done.stderr
        print(f"  Harbor, {agent}, -n {concurrency}: {len(rewards)} trials in {seconds:.1f} s, {sum(rewards):g} passed")
        best = max(best, (len(rewards) / seconds, concurrency, rewards))
    return best
