"""Wait for a sandbox's background processes to finish starting."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from benchvet.sandbox.linux.process_table import Process

Table = Callable[[], Awaitable[list[Process]]]
# Harbor's own slowness gives a service about this long before the next phase, and tasks rely on it.
_GRACE_SECONDS = 1.0
_MAX_SECONDS = 5.0


async def settle(table: Table) -> None:
    deadline = time.monotonic() + _MAX_SECONDS
    await asyncio.sleep(_GRACE_SECONDS)
    while time.monotonic() < deadline and any(process.state in "RD" for process in await table()):
        await asyncio.sleep(0.05)


async def await_handover(table: Table) -> None:
    """Until an entrypoint has passed on to the idle command, or has ended."""
    deadline = time.monotonic() + _MAX_SECONDS
    while time.monotonic() < deadline and (commands := [process.command for process in await table()]):
        if "sleep\0infinity\0" in commands:
            if any("infinity" not in command for command in commands):
                await settle(table)
            return
        await asyncio.sleep(0.01)
