"""Keep the values of the host's variables out of all that is stored or printed."""

import base64
import dataclasses
import hashlib
import json
import os
import re
import shlex
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar
from urllib.parse import quote

from benchvet.records import Record
from benchvet.sandbox.proxy import proxy_secrets

T = TypeVar("T")
CUT = b"[redacted]"
SEAL_START = b"[redacted "
_SEAL = rb"\[redacted (?P<name>\w+) (?P<salt>[0-9a-f]{8})(?P<check>[0-9a-f]{4})\]"
_SALT = os.urandom(4).hex().encode()
_SHORTEST_SECRET, _SHORTEST_KEY, _SHORTEST_FRAGMENT = 4, 12, 8
# These come from the user or from benchvet, never from a sandbox, and programs rely on them.
_OWN_FIELDS = {"id", "task", "name", "path", "task_path", "folder", "script", "logs", "command", "reference_trial"}
_OWN_FIELDS |= {"status", "verdict", "code", "evidence", "scope", "state", "kind", "cause_kind", "rules", "skills"}
_OWN_FIELDS |= {"agent", "model", "sandbox", "image", "task_digest", "harbor_digest", "substituted_bases", "file"}
_OWN_KEYS = {"controls", "coverage", "probes", "timings", "resources"}


class LostSecret(Exception):
    """A stored file held a value that the host no longer has."""


def _spellings(value: str) -> set[bytes]:
    """As programs, and our own scripts, write a value."""
    raw, quoted = os.fsencode(value), shlex.quote(f" {value}")[2:-1]
    texts = (json.dumps(value)[1:-1], repr(value)[1:-1], quote(raw, safe=""), quoted)
    found = {raw, *map(os.fsencode, texts)}
    # In base64 it has three spellings, by where it starts.
    for start in range(3) if len(raw) >= _SHORTEST_KEY else ():
        found.add(base64.b64encode(raw[start : len(raw) - (len(raw) - start) % 3]))
    return found


def _check(salt: bytes, spelling: bytes) -> bytes:
    """It tells a changed value from the right one, and is too short to find the value by."""
    return hashlib.sha256(salt + spelling).hexdigest()[:4].encode()


class _Patterns:
    def __init__(self, values: tuple[tuple[str, str], ...]) -> None:
        self.names = {spelling: name for name, value in values for spelling in _spellings(value)}
        self.longest = max(map(len, self.names), default=0)
        spelt = map(re.escape, sorted(self.names, key=len, reverse=True))
        self.whole = re.compile(b"|".join([_SEAL, re.escape(CUT), *spelt]))
        # The parts of an address or a path are common words.
        keys = [value for _, value in values if len(value) >= _SHORTEST_KEY and not re.search(r"://|^/|\s", value)]
        lowered = [os.fsencode(key).lower() for key in keys]
        self.fragments = {
            key[at : at + _SHORTEST_FRAGMENT] for key in lowered for at in range(len(key) - _SHORTEST_FRAGMENT + 1)
        }

    def occur_in(self, data: bytes) -> bool:
        return any(spelling in data for spelling in self.names)


_patterns_for = lru_cache(8)(_Patterns)


@dataclass(frozen=True)
class Secrets:
    """A log is *cut*. What may be run or graded again is *sealed*: the same variable's value can be put back."""

    names: tuple[str, ...] = ()
    """The host's variables. Its proxy settings always count."""

    @property
    def _patterns(self) -> _Patterns:
        values = [*(("proxy", value) for value in proxy_secrets()), *((n, os.environ.get(n, "")) for n in self.names)]
        return _patterns_for(tuple((name, value) for name, value in values if len(value) >= _SHORTEST_SECRET))

    def cut(self, data: bytes) -> bytes:
        patterns = self._patterns
        if not patterns.occur_in(data):
            return data
        return patterns.whole.sub(lambda found: CUT if found[0] in patterns.names else found[0], data)

    def seal(self, data: bytes) -> bytes:
        patterns = self._patterns

        def sealed(found: re.Match[bytes]) -> bytes:
            if not (name := patterns.names.get(found[0])):
                return found[0]
            return b"%s%s %s%s]" % (SEAL_START, name.encode(), _SALT, _check(_SALT, found[0]))

        return patterns.whole.sub(sealed, data) if patterns.occur_in(data) else data

    def unseal(self, data: bytes) -> bytes:
        def value(found: re.Match[bytes]) -> bytes:
            for spelling, name in self._patterns.names.items():
                if name.encode() == found["name"] and _check(found["salt"], spelling) == found["check"]:
                    return spelling
            raise LostSecret(f"it held the value of {found['name'].decode()}, which is now another or not passed")

        return re.sub(_SEAL, value, data)

    def seal_path(self, path: str) -> str:
        return os.fsdecode(self.seal(os.fsencode(path)))

    def unseal_path(self, path: str) -> str:
        return os.fsdecode(self.unseal(os.fsencode(path)))

    async def seal_pieces(self, pieces: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        patterns, held = self._patterns, b""
        async for piece in pieces:
            data = held + piece
            end = max(0, len(data) - patterns.longest)
            for found in patterns.whole.finditer(data) if patterns.occur_in(data) else ():
                if found.start() < end < found.end():
                    end = found.end()
            yield self.seal(data[:end])
            held = data[end:]
        yield self.seal(held)

    def cut_fragments(self, data: bytes) -> bytes:
        """A quotation may have been shortened in the middle of a key, and a wrong answer may be a key's near copy."""
        lowered = data.lower()
        starts = (found.start() for part in self._patterns.fragments for found in re.finditer(re.escape(part), lowered))
        kept, end = [], 0
        for start in sorted(starts):
            if start > end or not end:
                kept += [data[end:start], CUT]
            end = start + _SHORTEST_FRAGMENT
        return b"".join([*kept, data[end:]])

    def cut_text(self, text: str) -> str:
        return self.cut_fragments(self.cut(text.encode(errors="replace"))).decode(errors="replace")

    def cut_result(self, result: T) -> T:
        """Every text in a record, however deep."""
        return self._cut_value(result, True) if self._patterns.names else result

    def _cut_value(self, value: Any, with_keys: bool) -> Any:
        if isinstance(value, str):
            return self.cut_text(value)
        if isinstance(value, list | tuple):
            return type(value)(self._cut_value(item, with_keys) for item in value)
        if isinstance(value, dict):
            return {
                self._cut_value(key, True) if with_keys and key != "reward" else key: self._cut_value(item, with_keys)
                for key, item in value.items()
            }
        if isinstance(value, Record) or (dataclasses.is_dataclass(value) and not isinstance(value, type)):
            fields = {name: item for name, item in vars(value).items() if name not in _OWN_FIELDS}
            cut = {name: self._cut_value(item, name not in _OWN_KEYS) for name, item in fields.items()}
            return value.changed(**cut) if isinstance(value, Record) else dataclasses.replace(value, **cut)
        return value
