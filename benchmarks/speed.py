"""Measure benchvet beside Harbor in one run. See docs/measurements.md."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import agents
import click
import peer
import psutil

from benchvet import api
from benchvet.cache import cache_dir
from benchvet.tasks.loading import find_tasks

BENCHVET = Path(sys.executable).with_name("benchvet")
CPUS = os.cpu_count()


def trivial_tasks(folder, number):
    files = {
        "task.toml": "[environment]\n",
        "instruction.md": "Create /done.\n",
        "environment/Dockerfile": "FROM base\n",
        "solution/solve.sh": "#!/bin/bash\ntouch /done\n",
        "tests/test.sh": "#!/bin/bash\n[ -f /done ] && echo 1 >/logs/verifier/reward.txt\n",
    }
    for index in range(number):
        for name, text in files.items():
            path = folder / f"task-{index}" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    return folder


def command(verb, tasks, bases, folder, *flags):
    return [BENCHVET, verb, tasks, *(f"--base={base}" for base in bases), "-o", folder / "jobs", "--json", *flags]


def trivial(harbor, folder, base, **_):
    bases, tasks = [f"base={base}"], trivial_tasks(folder / "trivial", 100)
    peer.timed(command("run", tasks, bases, folder, "-l", "1"))
    theirs, _, _ = peer.trials_per_second(
        harbor, peer.prebuild(find_tasks([tasks]), bases, folder / "peer"), "oracle", (20, 30)
    )
    for rules in ("guarded", "plain"):
        rates = []
        for concurrency in (2 * CPUS, 4 * CPUS):
            seconds, done = peer.timed(command("run", tasks, bases, folder, "-j", str(concurrency), "--rules", rules))
            assert all(trial["passed"] for trial in json.loads(done.stdout)["trials"])
            rates.append(100 / seconds)
        report(f"Trivial trials a second, {rules} rules", max(rates), theirs)
    started = time.perf_counter()
    api.run(tasks, api.RunOptions(bases=bases, jobs_dir=folder / "jobs", concurrency=4 * CPUS))
    report("Trivial trials a second, Python API", 100 / (time.perf_counter() - started), theirs)


def docker(harbor, folder, base, **_):
    bases, tasks = [f"base={base}"], trivial_tasks(folder / "trivial", 60)
    prebuilt, ours = peer.prebuild(find_tasks([tasks]), bases, folder / "peer"), ("--sandbox", "docker")
    peer.timed(command("run", tasks, bases, folder, *ours, "-l", "1"))
    for name, part, number, concurrencies in (("Trivial", "", 60, (20, 30)), ("Single", "task-0", 1, (1,))):
        theirs, _, _ = peer.trials_per_second(harbor, prebuilt / part, "oracle", concurrencies)
        seconds, done = peer.timed(command("run", tasks / part, bases, folder, *ours))
        assert all(trial["passed"] for trial in json.loads(done.stdout)["trials"])
        report(f"{name} trials a second on Docker", number / seconds, theirs)


def real(harbor, folder, tasks, bases, **_):
    paths = find_tasks([tasks])
    prebuilt = peer.prebuild(paths, bases, folder / "peer")
    theirs, _, _ = peer.trials_per_second(harbor, prebuilt, "oracle", (len(paths), 2 * len(paths)), attempts=5)
    peer.timed(command("run", tasks, bases, folder, "-a", "nop", "--installs", "real"))
    shutil.rmtree(cache_dir() / "installs", ignore_errors=True)
    for when in ("the first job of a day", "a later job"):
        seconds, done = peer.timed(command("run", tasks, bases, folder, "--trials", "5"))
        trials = json.loads(done.stdout)["trials"]
        passed = sum(trial["passed"] for trial in trials)
        report(f"Ordinary oracle trials a second, {when} ({passed} passed)", len(trials) / seconds, theirs)


def audit(harbor, folder, tasks, bases, jobs_dir, **_):
    paths = find_tasks([tasks])
    prebuilt = peer.prebuild(paths, bases, folder / "peer")
    theirs, _, _ = peer.trials_per_second(harbor, prebuilt, "oracle", (len(paths) // 2 + 1, len(paths)))
    idle, _, _ = peer.trials_per_second(harbor, prebuilt, "nop", (len(paths),))
    peer.timed(command("run", tasks, bases, folder))
    # No earlier audit had this budget, so no result is reused, and the images stay cached.
    flags = ("--budget", str(900 + time.time() % 1), "-o", jobs_dir or folder)
    seconds, done = peer.timed(command("audit", tasks, bases, folder, *flags))
    questions = [task["questions"] for task in json.loads(done.stdout)["tasks"]]
    report("Questions a second in a whole audit, against Harbor's trials", sum(questions) / seconds, theirs)
    controls = len(paths) / theirs + len(paths) / idle
    print(f"The audit: {sum(questions)} questions (median {statistics.median(questions)}) in {seconds:.0f} s")
    print(f"Harbor's oracle and nop: {controls:.0f} s; the audit takes {seconds / controls:.2f} times that")


def many_files(folder, base, **_):
    """Whether a trial's time grows faster than the number of files that its agent writes."""
    tasks = trivial_tasks(folder / "trivial", 1)
    for number in (0, 5_000, 50_000):
        solve = f"#!/bin/bash\nmkdir /out; cd /out; for n in $(seq {number}); do echo $n >$n; done; touch /done\n"
        (tasks / "task-0/solution/solve.sh").write_text(solve)
        run, whole = (peer.timed(command(verb, tasks, [f"base={base}"], folder))[0] for verb in ("run", "audit"))
        print(f"{number} files: a trial {run:.1f} s, an audit {whole:.1f} s", flush=True)


def builds(folder, base, **_):
    """Tasks that share an install step, each set in a cache of its own that holds only the base."""
    install = "RUN pip install --break-system-packages numpy pandas\nCOPY data /data\n"
    costs = []
    for number in (1, 10):
        os.environ["BENCHVET_CACHE"] = str(cache := folder / f"cache-{number}")
        tasks = trivial_tasks(folder / f"tasks-{number}", number)
        peer.timed(argv := command("run", tasks, [f"base={base}"], folder, "--timeout-multiplier", "5"))
        before = bytes_under(cache)
        for task in tasks.iterdir():
            (task / "environment/Dockerfile").write_text(f"FROM base\n{install}")
            (task / "environment/data").write_text(task.name)
        seconds, done = peer.timed(argv)
        assert all(trial["passed"] for trial in json.loads(done.stdout)["trials"])
        costs.append((seconds, bytes_under(cache) - before))
        print(f"Building {number}: {seconds:.1f} s, {costs[-1][1] / 1e6:.0f} MB", flush=True)
    del os.environ["BENCHVET_CACHE"]
    (one_time, one_disk), (ten_time, ten_disk) = costs
    print(f"Building 10 against building one: {ten_time / one_time:.2f} in time, {ten_disk / one_disk:.2f} the disk")
    theirs = peer.seconds_to_build(base, install, [task / "environment" for task in tasks.iterdir()])
    print(f"BuildKit builds the 10 in {theirs:.1f} s; we take {ten_time / theirs:.2f} times that")


def bytes_under(folder):
    return int(subprocess.check_output(["du", "-sxB1", folder]).split()[0])


def help_time(harbor, **_):
    ours, theirs = (
        statistics.median(peer.timed([tool, "--help"])[0] for _ in range(11)) for tool in (BENCHVET, harbor)
    )
    print(f"--help: {ours:.3f} s, Harbor {theirs:.3f} s, {theirs / ours:.1f} times")


def memory(folder, base, **_):
    """The command and its worker together, without the sandboxes' own processes."""
    argv = command("run", trivial_tasks(folder / "trivial", 100), [f"base={base}"], folder, "--trials", "10")
    samples = []
    with psutil.Popen(argv, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            try:
                workers = [child for child in run.children(recursive=True) if child.name().startswith("python")]
                samples.append(sum(process.memory_info().rss for process in [run, *workers[:1]]) / 1e6)
            except psutil.Error:
                pass
            time.sleep(0.2)
    early, late = samples[len(samples) // 10], samples[len(samples) * 9 // 10]
    print(
        f"Memory over 1,000 trials: {early:.0f} MB after a tenth, {late:.0f} MB after nine, peak {max(samples):.0f} MB"
    )


def agent(harbor, folder, base, **_):
    tasks = trivial_tasks(folder / "trivial", 1)
    agents.measure(harbor, tasks / "task-0", base, command("run", tasks, [f"base={base}"], folder), folder)


def report(name, ours, theirs):
    print(f"{name}: {ours:.2f}, Harbor {theirs:.3f}, {ours / theirs:.1f} times", flush=True)


MEASURES = {
    "trivial": trivial,
    "docker": docker,
    "real": real,
    "audit": audit,
    "files": many_files,
    "builds": builds,
    "help": help_time,
    "memory": memory,
    "agent": agent,
}


@click.command(help=__doc__)
@click.argument("measures", nargs=-1, type=click.Choice(list(MEASURES)), required=True)
@click.option("--harbor", default="harbor", help="Harbor's executable. It needs a Docker engine.")
@click.option("--trivial-base", "base", help="A root file system tar for the trivial tasks.")
@click.option("--tasks", type=Path, help="A folder of real tasks, for `real` and `audit`.")
@click.option("--base", "bases", multiple=True, help="GLOB=IMAGE, for the real tasks.")
@click.option("--jobs-dir", help="Keep the audit of the real tasks here.")
def main(measures, **settings):
    for name in measures:
        with tempfile.TemporaryDirectory() as folder:
            MEASURES[name](folder=Path(folder), **settings)


if __name__ == "__main__":
    main()
