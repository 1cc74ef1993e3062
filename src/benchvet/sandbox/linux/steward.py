"""Process 1 of a Docker sandbox. It does for the host what the native sandbox does from outside.

So no folder, port or tool of the host is needed, and a file or a command costs no call to the engine.
"""

import itertools
import os
import queue
import re
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchvet.sandbox.linux import frames, kernel, process_table
from benchvet.sandbox.linux.entry import Entry
from benchvet.sandbox.linux.launching import become, withhold_network_control
from benchvet.sandbox.linux.rootfs import RootFs
from benchvet.sandbox.linux.watching import OpenWatch

_NOT_OF_THE_IMAGE = re.compile(r"/(?:proc|sys|dev|benchvet/steward|etc/(?:hosts|hostname|resolv\.conf))$")
_MEMORY_EVENTS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")


def _listed(entry: Entry) -> list[Any]:
    return [entry.path, entry.mode, entry.link, entry.size, entry.owner]


def _start(action: Any, *arguments: Any) -> None:
    threading.Thread(target=action, args=arguments, daemon=True).start()


class Steward:
    """Each public method is a request. `view` is 0 for the sandbox itself, or the number of a shielded view."""

    def __init__(self) -> None:
        self._views = {0: RootFs(Path("/"))}
        # The engine makes /dev as it starts the container, by the clock that dates every file.
        self._started_at = os.lstat("/dev/fd").st_ctime_ns
        self._root_device = (
            os.stat("/").st_dev if re.search(r"(?m)^\S+ / overlay ", Path("/proc/mounts").read_text()) else None
        )
        self._writing, self._forking, self._has_children = threading.Lock(), threading.Lock(), threading.Event()
        self._commands: set[int] = set()
        self._channels: dict[str, queue.SimpleQueue[bytes]] = {}
        self._doors: dict[str, socket.socket] = {}
        self._numbers = itertools.count()
        self._data = b""
        self._watch: OpenWatch | None = None

    def _send(self, message: dict[str, Any], data: bytes = b"") -> None:
        with self._writing:
            sys.stdout.buffer.write(frames.pack(message, data))
            sys.stdout.buffer.flush()

    def _serve(self) -> None:
        _start(self._reap)
        for message, self._data in frames.unpack(sys.stdin.buffer.read):
            if "channel" in message:
                self._channels.get(message["channel"], queue.SimpleQueue()).put(self._data)
                continue
            try:
                result = getattr(self, message["call"])(*message["arguments"])
                is_data = isinstance(result, bytes)
                self._send(
                    {"id": message["id"], "result": None if is_data else result, "is_data": is_data},
                    result if is_data else b"",
                )
            except (OSError, RuntimeError, MemoryError) as error:
                self._send({"id": message["id"], "error": str(error)})

    def _reap(self) -> None:
        while self._has_children.wait():
            self._has_children.clear()
            with suppress(ChildProcessError):
                while True:
                    pid, status = os.wait()
                    with self._forking:
                        if pid in self._commands:
                            self._commands.remove(pid)
                            code = os.waitstatus_to_exitcode(status)
                            self._send({"ended": pid, "code": code if code >= 0 else 128 - code})

    def put(self, view: int, entries: list[list[Any]]) -> None:
        at = 0
        for path, mode, link, size, owner in entries:
            self._views[view].write(Entry(path, mode, self._data[at : at + size], link, size, tuple(owner)))
            at += size

    def append(self, view: int, path: str) -> None:
        with self._views[view].opened(path, os.O_WRONLY | os.O_APPEND) as fd, open(fd, "ab", closefd=False) as file:
            file.write(self._data)

    def get(self, view: int, path: str, limit: int) -> bytes | None:
        return self._views[view].read(path, limit)

    def read(self, view: int, path: str, offset: int, size: int) -> bytes:
        return self._views[view].read_piece(path, offset, size)

    def stat(self, view: int, path: str) -> list[Any] | None:
        return _listed(entry) if (entry := self._views[view].stat(path)) else None

    def walk(self, view: int, folder: str) -> list[Any]:
        return list(map(_listed, self._views[view].walk(folder, _NOT_OF_THE_IMAGE.match)))

    def remove(self, view: int, paths: list[str]) -> None:
        for path in paths:
            self._views[view].remove(path)

    def chown(self, paths: list[str], owner: list[int]) -> None:
        for path in paths:
            self._views[0].chown(path, (owner[0], owner[1]))

    def watch(self, folders: list[str]) -> None:
        self._watch = OpenWatch(self._views[0], folders)

    def opened(self) -> list[str] | None:
        return self._watch.opened() if self._watch else None

    def children(self, folders: list[str]) -> list[list[Any]]:
        """Each with whether it may have changed. An overlay copies up every folder above a change, which dates them."""
        listings = []
        for folder in folders:
            listings.append(listing := list[Any]())
            for entry in self._views[0].children(folder):
                with suppress(OSError):
                    status = os.lstat(entry.path)
                    is_undated = entry.is_dir and status.st_dev != self._root_device
                    is_fresh = (is_undated or status.st_ctime_ns >= self._started_at) and not _NOT_OF_THE_IMAGE.match(
                        entry.path
                    )
                    listing.append([_listed(entry), is_fresh])
        return listings

    def run(self, view: int, argv: list[str], how: dict[str, Any]) -> int:
        root = self._views[view]
        log = (
            root.create(how["log"], 0o644, (how["uid"], how["gid"])) if how["log"] else os.open(os.devnull, os.O_WRONLY)
        )
        stdio = os.open(os.devnull, os.O_RDONLY)
        if how["channel"]:
            os.close(stdio)
            ours, theirs = socket.socketpair()
            self._connect(how["channel"], ours)
            stdio = theirs.detach()
        try:
            with root.opened("/") as top, self._forking:
                if not (pid := os.fork()):
                    become(argv, how, (stdio, stdio if how["channel"] else log, log), top if view else None)
                self._commands.add(pid)
        finally:
            os.close(stdio)
            os.close(log)
        self._has_children.set()
        return pid

    def processes(self) -> list[list[Any]]:
        return [list(vars(process).values()) for process in process_table.neighbours(1)]

    def room(self) -> list[int]:
        disk = os.statvfs("/")
        return [disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize]

    def kill(self, pid: int) -> None:
        process_table.send([pid], signal.SIGKILL)

    def kill_newcomers(self, residents: list[int], leave_services: bool) -> None:
        process_table.kill_newcomers(1, residents, leave_services)

    def close_link_local(self, for_good: bool) -> None:
        kernel.close_link_local()
        if for_good:
            withhold_network_control()

    def memory_kills(self) -> int:
        texts = (Path(path).read_text() for path in _MEMORY_EVENTS if os.path.exists(path))
        return sum(int(count) for text in texts for count in re.findall(r"(?m)^oom_kill (\d+)", text))

    def listen(self) -> int:
        listener = socket.create_server(("127.0.0.1", 0))
        port: int = listener.getsockname()[1]

        def accept() -> None:
            while True:
                connection, _ = listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._connect(f"{port}.{next(self._numbers)}", connection, port)

        _start(accept)
        return port

    def _connect(self, name: str, connection: socket.socket, port: int | None = None) -> None:
        """Empty data stands for the end of one direction."""
        inbox = self._channels[name] = queue.SimpleQueue()
        if port:
            self._send({"opened": name, "port": port})

        def outward() -> None:
            with suppress(OSError):
                while chunk := connection.recv(1 << 16):
                    self._send({"channel": name}, chunk)
            self._send({"channel": name})

        def inward() -> None:
            with suppress(OSError):
                while chunk := inbox.get():
                    connection.sendall(chunk)
                connection.shutdown(socket.SHUT_WR)
            del self._channels[name]

        _start(outward)
        _start(inward)

    def expect_view(self, address: str) -> None:
        self._doors[address] = socket.create_server(f"\0{address}", family=socket.AF_UNIX, backlog=4096)

    def take_view(self, address: str, proof: str) -> int:
        """Any process can knock, so only the one that knows the proof is believed."""
        with self._doors.pop(address) as door:
            door.setblocking(False)
            while True:
                with door.accept()[0] as visitor, suppress(BlockingIOError):
                    visitor.setblocking(False)
                    said, fds, _, _ = socket.recv_fds(visitor, 100, 2, socket.MSG_CMSG_CLOEXEC)
                    for fd in fds:
                        os.set_inheritable(fd, False)
                    if said == proof.encode():
                        self._views[fds[0]] = RootFs(Path(kernel.fd_path(fds[0])))
                        return fds[0]


def main() -> None:
    # Process 1 gets from its own namespace only the signals that it has handlers for.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.umask(0o022)
    Steward()._serve()
    os._exit(0)
