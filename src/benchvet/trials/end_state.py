"""What an agent changed, as a layer tar: gzip, with the whiteouts of the OCI image format."""

import asyncio
import io
import posixpath
import stat
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from benchvet.sandbox import transfer
from benchvet.sandbox.protocol import Change, Entry, Sandbox
from benchvet.trials.redaction import Secrets
from benchvet.trials.workspace import RUNNER_FOLDERS, is_clutter, is_under

END_STATE = "end-state.tar.gz"
_HEADER_BYTES, _MOST_NAMED = 512, 200
_WHITEOUT = ".wh."


async def agents_changes(sandbox: Sandbox) -> list[Change]:
    return [change for change in await sandbox.diff() if not is_under(change.entry.path, *RUNNER_FOLDERS)]


async def with_content(sandbox: Sandbox, change: Change) -> Change:
    return (
        change
        if change.kind == "deleted"
        else replace(change, entry=await transfer.with_content(sandbox, change.entry))
    )


@dataclass
class EndStateKeeper:
    megabytes: float
    secrets: Secrets
    ignored: Sequence[str] = ()
    changes: list[Change] | None = None
    """With their contents, once they are kept."""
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
            self.changes = [await with_content(sandbox, change) for change in changes]
            self.files[END_STATE] = await asyncio.to_thread(pack, self.changes, self.secrets)


def pack(changes: Sequence[Change], secrets: Secrets) -> bytes:
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w:gz", compresslevel=1) as tar:
        for change in changes:
            entry = change.entry
            member, content = tarfile.TarInfo(entry.path.lstrip("/")), b""
            member.mode, (member.uid, member.gid) = stat.S_IMODE(entry.mode), entry.owner
            if change.kind == "deleted":
                member.name = posixpath.join(posixpath.dirname(member.name), _WHITEOUT + posixpath.basename(entry.path))
            elif entry.is_file:
                content = secrets.seal(entry.content) if isinstance(entry.content, bytes) else b""
            else:
                member.type, member.linkname = tarfile.DIRTYPE if entry.is_dir else tarfile.SYMTYPE, entry.link
            member.name, member.linkname = secrets.seal_path(member.name), secrets.seal_path(member.linkname)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return output.getvalue()


def unpack(data: bytes, secrets: Secrets | None) -> list[Change]:
    """With no `secrets`, what was sealed stays so."""
    changes = []
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        for member in tar:
            if secrets:
                member.name, member.linkname = secrets.unseal_path(member.name), secrets.unseal_path(member.linkname)
            folder, name = posixpath.split(f"/{member.name}")
            if name.startswith(_WHITEOUT):
                changes.append(Change("deleted", Entry(posixpath.join(folder, name.removeprefix(_WHITEOUT)))))
                continue
            kind = stat.S_IFDIR if member.isdir() else stat.S_IFLNK if member.issym() else stat.S_IFREG
            file = tar.extractfile(member) if member.isfile() else None
            content, owner = file.read() if file else b"", (member.uid, member.gid)
            content = secrets.unseal(content) if secrets else content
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
