"""Run the submitted tool on a copy of one filing, without privileges."""

import os
import signal
import stat
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from failure import Failure

TOOL = "/app/redact.py"
NOBODY = 65534
SECONDS = 20
MOST_BYTES = 5 * 2**20


def run_submission(terms, source):
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name,
        tempfile.TemporaryFile() as log,
    ):
        folder = Path(name)
        paths = [folder / "terms.txt", folder / "input.pdf", folder / "output.pdf"]
        paths[0].write_text("".join(f"{term}\n" for term in terms), encoding="utf-8")
        paths[1].write_bytes(source)
        for path in (*paths[:2], folder):
            os.chown(path, NOBODY, NOBODY)
        if status := _run([sys.executable, TOOL, *paths], folder, log):
            log.seek(max(0, log.seek(0, os.SEEK_END) - 300))
            last_line = log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise Failure(f"the tool ended with status {status}: {last_line!r}")
        return _read_output(paths[2])


def _run(command, folder, log):
    process = subprocess.Popen(
        command,
        cwd=folder,
        env={"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder), "LANG": "C.UTF-8"},
        user=NOBODY,
        group=NOBODY,
        extra_groups=[],
        start_new_session=True,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
    )
    # Waiting with a timeout polls, which would slow every case.
    waiter = threading.Thread(target=process.wait)
    waiter.start()
    waiter.join(SECONDS)
    is_late = waiter.is_alive()
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    if is_late:
        raise Failure(f"the tool ran for more than {SECONDS} seconds")
    return process.returncode


def _read_output(path):
    """A link could name a file that only the grader may read, and a pipe could block."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        raise Failure("the tool wrote no output file") from None
    details = os.fstat(descriptor)
    if not stat.S_ISREG(details.st_mode) or details.st_uid != NOBODY or details.st_size > MOST_BYTES:
        os.close(descriptor)
        raise Failure("the output is not the tool's own regular file of at most 5 MB")
    with open(descriptor, "rb") as file:
        return file.read(MOST_BYTES)
