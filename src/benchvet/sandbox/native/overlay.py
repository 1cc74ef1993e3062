"""Stack an image's layers under a writable one, and tell what was written."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from benchvet.sandbox.linux import kernel
from benchvet.sandbox.linux.rootfs import RootFs
from benchvet.sandbox.native.tools import is_rootless
from benchvet.sandbox.protocol import Change


def mount_overlay(target: Path, layers: Sequence[str], writable: Path | None) -> None:
    """`layers` go from the bottom up. With no `writable` folder the mount is read-only."""
    with ExitStack() as stack:

        def alias(path: str | Path) -> str:
            # Short enough for many layers, free of commas, and silent about the host's paths.
            fd = os.open(path, os.O_PATH)
            stack.callback(os.close, fd)
            return kernel.fd_path(fd)

        # With these features off, the upper folder holds each changed file whole and is itself a layer.
        options = ["lowerdir=" + ":".join(map(alias, reversed(layers))), "index=off,metacopy=off,xino=off"]
        options.append("userxattr" if is_rootless() else "redirect_dir=off")
        if writable:
            (writable / "upper").mkdir(0o755)
            (writable / "work").mkdir()
            # Volatile, because a sandbox outlives no crash and an unmount would sync the whole disk.
            options.append(f"upperdir={alias(writable / 'upper')},workdir={alias(writable / 'work')},volatile")
        kernel.mount("overlay", target, "overlay", kernel.MS_NODEV, ",".join(options))


def changes(upper: Path, before: RootFs, after: RootFs) -> Iterator[Change]:
    with closing(RootFs(upper)) as written:
        pending = [("/", True)]
        while pending:
            folder, existed = pending.pop()
            # Comparing listings covers whiteouts and opaque folders alike.
            old = {entry.path: entry for entry in before.children(folder)} if existed else {}
            for path, entry in old.items():
                if not after.lstat(path):
                    yield Change("deleted", entry)
            for entry in written.children(folder):
                previous = old.get(entry.path)
                if entry.is_dir:
                    pending.append((entry.path, bool(previous and previous.is_dir)))
                yield from filter(None, [Change.between(previous, entry)])


def prune(layer: Path, keep: Callable[[str], bool]) -> None:
    """Drop a layer's changes to all other paths."""
    with closing(RootFs(layer)) as root:
        for entry in reversed(list(root.walk("/"))):
            if keep(entry.path):
                continue
            if not (entry.is_dir and root.children(entry.path)):
                root.remove(entry.path)
            elif _is_opaque(folder := f"{layer}{entry.path}"):
                # The kernel marks every new folder so, and it would hide what another layer has put there.
                os.removexattr(folder, _opaque_mark())


def touches(layer: Path, matters: Callable[[str], bool]) -> bool:
    """Whether a layer writes or hides any path that matters. Its folders count only where they hide what is below."""
    with closing(RootFs(layer)) as root:
        entries = root.walk("/")
        return any(matters(e.path) and (not e.is_dir or _is_opaque(f"{layer}{e.path}")) for e in entries)


def _opaque_mark() -> str:
    return "user.overlay.opaque" if is_rootless() else "trusted.overlay.opaque"


def _is_opaque(folder: str) -> bool:
    return _opaque_mark() in os.listxattr(folder, follow_symlinks=False)
