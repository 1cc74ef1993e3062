"""What an agent changed, as a layer tar: gzip, with the whiteouts of the OCI image format."""

import asyncio
import io
import posixpath
import stat
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from benchvet.sandbox.protocol import Change, Entry, Sandbox
from benchvet.trials.logs import redact
from benchvet.trials.workspace import RUNNER_FOLDERS, is_clutter, is_under

END_STATE = "end-state.tar.gz"
_HEADER_BYTES, _MOST_NAMED = 512, 200
_WHITEOUT = ".wh."


async def agents_changes(sandbox: Sandbox) -> list[Change]:
    return [change for change in await sandbox.diff() if not is_under(change.entry.path, *RUNNER_FOLDERS)]


async def with_content(sandbox: Sandbox, change: Change) -> Change:
    entry = change.entry
    if change.kind == "deleted" or not entry.is_file:
        return change
    return replace(change, entry=replace(entry, content=await sandbox.get(entry.path, entry.size) or b""))


@dataclass
class EndStateKeeper:
    megabytes: float
    secret_variables: Sequence[str]
    ignored: Sequence[str] = ()
    files: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    replaced: tuple[str, ...] = ()

    async def keep(self, sandbox: Sandbox) -> None:
        changes = await agents_changes(sandbox) if self.megabytes else []
        for glob in self.ignored:
            changes = [change for change in changes if not fnmatchcase(f"{change.entry.path}/", f"{glob}/*")]
        old = [change.entry for change in changes if change.kind != "added" and not change.entry.is_dir]
        self.replaced = tuple(entry.path for entry in old if not is_clutter(entry.path, "/var/log"))[:_MOST_NAMED]
        size = sum(_HEADER_BYTES + change.entry.size * (change.kind != "deleted") for change in changes)
        if size > self.megabytes * 1e6:
            self.notes.append(f"the end state is over {self.megabytes:g} MB, and was not kept")
        elif self.megabytes:
            changes = [await with_content(sandbox, change) for change in changes]
            self.files[END_STATE] = await asyncio.to_thread(pack, changes, self.secret_variables)


def pack(changes: Sequence[Change], secret_variables: Sequence[str]) -> bytes:
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w:gz", compresslevel=1) as tar:
        for change in changes:
            entry = change.entry
            member, content = tarfile.TarInfo(entry.path.lstrip("/")), b""
            member.mode, (member.uid, member.gid) = stat.S_IMODE(entry.mode), entry.owner
            if change.kind == "deleted":
                member.name = posixpath.join(posixpath.dirname(member.name), _WHITEOUT + posixpath.basename(entry.path))
            elif entry.is_file:
                content = redact(entry.content, secret_variables) if isinstance(entry.content, bytes) else b""
            else:
                member.type, member.linkname = tarfile.DIRTYPE if entry.is_dir else tarfile.SYMTYPE, entry.link
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return output.getvalue()


def unpack(data: bytes) -> list[Change]:
    changes = []
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        for member in tar:
            folder, name = posixpath.split(f"/{member.name}")
            if name.startswith(_WHITEOUT):
                changes.append(Change("deleted", Entry(posixpath.join(folder, name.removeprefix(_WHITEOUT)))))
                continue
            kind = stat.S_IFDIR if member.isdir() else stat.S_IFLNK if member.issym() else stat.S_IFREG
            file = tar.extractfile(member) if member.isfile() else None
            content, owner = file.read() if file else b"", (member.uid, member.gid)
            changes.append(
                Change("added", Entry(f"/{member.name}", kind | member.mode, content, member.linkname, 0, owner))
            )
    return changes


async def replay(sandbox: Sandbox, changes: Sequence[Change]) -> None:
    await sandbox.remove(change.entry.path for change in changes if change.kind == "deleted")
    entries = [change.entry for change in changes if change.kind != "deleted"]
    await sandbox.put(entries)
    for owner in {entry.owner for entry in entries if entry.is_dir} - {(0, 0)}:
        await sandbox.chown([entry.path for entry in entries if entry.is_dir and entry.owner == owner], owner)
