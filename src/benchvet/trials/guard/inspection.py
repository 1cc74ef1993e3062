"""An agent's files beside the image's, and which of them came from a package."""

import base64
import hashlib
import posixpath
import re
from collections.abc import Sequence

from benchvet.sandbox.protocol import Change, Place, Sandbox

_MAX_BYTES = 256 << 20
_DPKG_STATUS = "/var/lib/dpkg/status"
# Where dpkg, apk, rpm and conda keep the digests of what they install.
_SYSTEM_RECORD = re.compile(
    r"/var/lib/dpkg/(?:status|info/.*\.md5sums)$|/lib/apk/db/installed$|/rpmdb\.sqlite$|/conda-meta/[^/]+\.json$"
)


class Inspection:
    def __init__(self, sandbox: Sandbox, original: Place, changes: Sequence[Change]) -> None:
        self.sandbox, self.original = sandbox, original
        self.written = {c.entry.path: c for c in changes if c.kind != "deleted" and not c.entry.is_dir}
        self._records: list[bytes] | None = None

    async def now(self, path: str) -> bytes:
        return await self.sandbox.get(path, _MAX_BYTES) or b""

    async def before(self, path: str) -> bytes:
        return await self.original.get(path, _MAX_BYTES) or b""

    async def is_agents_own(self, path: str) -> bool:
        """Whether the agent wrote what the path leads to, rather than finding or installing it."""
        if not (real := await self.sandbox.stat(path)) or real.path not in self.written:
            return False
        content, is_new = await self.now(real.path), self.written[real.path].kind == "added"
        return (is_new or content != await self.before(real.path)) and not await self._is_packaged(real.path, content)

    async def _is_packaged(self, path: str, content: bytes) -> bool:
        if self._records is None:
            self._records = [await self.now(path) for path, change in self.written.items() if self._is_record(change)]
        name = posixpath.basename(path).encode(errors="surrogateescape")
        md5, sha1, sha256 = (hashlib.new(kind, content, usedforsecurity=False) for kind in ("md5", "sha1", "sha256"))
        digests = [md5.hexdigest().encode(), sha256.hexdigest().encode(), base64.b64encode(sha1.digest())]
        digests.append(base64.urlsafe_b64encode(sha256.digest()).rstrip(b"="))
        return any(digest in record for record in self._records if name in record for digest in digests)

    def _is_record(self, change: Change) -> bool:
        """Of an installation. A record that was only edited is none."""
        path = change.entry.path
        if path.endswith(".dist-info/RECORD"):
            return change.kind == "added"
        return bool(_SYSTEM_RECORD.search(path)) and (not path.endswith(".md5sums") or _DPKG_STATUS in self.written)
