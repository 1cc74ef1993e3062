import asyncio
import base64
import os
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from benchvet.trials.redaction import Secrets

SECRETS = Secrets(("MY_SECRET",))
VALUES = st.text("QWXZ\"'\\/ %é", min_size=4, max_size=20)
PARTS = st.lists(st.none() | st.binary(max_size=9), max_size=9)


def joined(parts, value):
    return b"".join(value.encode() if part is None else part for part in parts)


@given(VALUES, PARTS, st.integers(1, 30))
def test_sealing_hides_a_value_and_loses_nothing_however_the_data_is_split(value, parts, size):
    data = joined(parts, value)

    async def pieces():
        for start in range(0, len(data), size):
            yield data[start : start + size]

    async def sealed():
        return b"".join([piece async for piece in SECRETS.seal_pieces(pieces())])

    with mock.patch.dict(os.environ, MY_SECRET=value):
        stored = asyncio.run(sealed())
        assert value.encode() not in stored + SECRETS.cut(data)
        assert SECRETS.unseal(SECRETS.seal(stored)) == data


@given(st.binary(max_size=9))
def test_a_key_is_cut_from_base64_and_from_a_shortened_quotation(before):
    key = "sk-Zq83hVb02LmXw71Kd"
    with mock.patch.dict(os.environ, MY_SECRET=key):
        assert b"[redacted]" in SECRETS.cut(base64.b64encode(before + key.encode()))
        assert SECRETS.cut_text(f"bad key {key[:11]}...") == "bad key [redacted]..."
