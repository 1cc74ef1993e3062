"""A wrong call or an unfit machine gets one line that names the cause."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest
from support.bench import BENCHVET
from support.stored import audited, stored_audit, stored_run, trial

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="it mounts")


def shell(bench, line, *before):
    argv = [*before, "bash", "-c", f"set -o pipefail; benchvet={shlex.quote(BENCHVET)}; {line}"]
    return subprocess.run(argv, cwd=bench.folder, env=bench.env, capture_output=True, text=True, errors="replace")


def assert_refused(done, cause):
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("touch file; BENCHVET_CACHE=file/cache $benchvet run tasks", "can't be made"),
        ("BENCHVET_CACHE=a,b $benchvet run tasks", "holds ','"),
        ("BENCHVET_CACHE=a:b $benchvet audit tasks", "holds ':'"),
        ("echo text >base.tar; $benchvet run tasks --base '*=base.tar'", "is not a tar"),
        ("mkdir base.tar; $benchvet run tasks --base '*=base.tar'", "is not a file"),
        ("touch empty.yaml; $benchvet run tasks -c empty.yaml", "empty.yaml is empty"),
        ("$benchvet run tasks --dry-run >/dev/full", "standard output can't be written: No space"),
        ("$benchvet run tasks --dry-run --json >/dev/full", "standard output can't be written: No space"),
        ("$benchvet run tasks --dry-run >&-", "standard output is closed"),
    ],
)
def test_the_cause_is_named(bench, line, cause):
    bench.task()
    assert_refused(shell(bench, line), cause)
    assert not (bench.folder / "jobs").exists()


@needs_root
def test_a_read_only_job_is_not_resumed(bench):
    job = stored_run(bench.folder, [trial("a", 1)])
    assert_refused(
        shell(bench, f"mount --bind -o ro {job} {job}; $benchvet resume {job}", "unshare", "-m"), "read-only"
    )


@pytest.mark.parametrize("flags", ["", "--json"])
@pytest.mark.parametrize(("codes", "status"), [((), 0), (("flaky",), 1)])
def test_a_closed_pipe_or_an_old_terminal_changes_no_exit_status(bench, flags, codes, status):
    job = stored_audit(bench.folder, [audited("größe-任务", *codes)])
    piped = shell(bench, f"$benchvet resume {job} {flags} | true")
    narrow = shell(bench, f"PYTHONIOENCODING=ascii $benchvet resume {job} {flags}")
    assert [(done.returncode, done.stderr) for done in (piped, narrow)] == [(status, "")] * 2


def test_a_dockerfile_past_its_limit_is_named(bench):
    bench.task(dockerfile="# " + "x" * (1 << 20))
    why = "environment/Dockerfile is over the limit of 1 MiB"
    assert why in bench.trial()["cause"]
    assert why in bench.audit()["reason"]
    assert why in bench.json("run", bench.tasks, "--dry-run")["tasks"][0]["refused"]


def test_set_up_never_removes_a_package(bench):
    programs = {"dpkg-query": "false", "runc": "true", "sudo": 'exec "$@"', "apt-get": 'echo "$@" >>"$CALLS"; false'}
    for name, body in programs.items():
        (path := bench.folder / name).write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
    setup = Path(__file__).parents[1] / "scripts/setup.sh"
    assert shell(bench, f"CALLS=$PWD/calls PATH=$PWD:$PATH {setup}").returncode == 1
    install = (bench.folder / "calls").read_text().splitlines()[-1].split()
    assert ("--no-remove" in install, "buildah" in install, "runc" in install) == (True, True, False)
