from __future__ import annotations

import asyncio
import weakref
from typing import Any

from .._errors import HolonError
from .._worker import RETRY_SECONDS, may_pass
from ..types import AsyncClient

# Leaves the other half of a connection's places to its claims, and to whatever else its user waits for.
MAX_WAITS = 128
POLL_SECONDS = 0.25

_waits: weakref.WeakKeyDictionary[AsyncClient, int] = weakref.WeakKeyDictionary()


async def when_stored(
    client: AsyncClient, method: str, params: dict[str, Any], stopping: asyncio.Event | None = None
) -> Any:
    """A step cannot be done again to get its result back, so a database that is locked, full or away is waited for."""
    while True:
        try:
            return await client.request(method, params)
        except HolonError as error:
            if not may_pass(error, client.has_ended) or (stopping and stopping.is_set()):
                raise
        await asyncio.sleep(RETRY_SECONDS)


async def waiting_call(client: AsyncClient, method: str, params: dict[str, Any], wait_ms: int) -> Any:
    """Makes a call that waits for news. When too many do so on one connection, it pauses and then only asks."""
    if _waits.get(client, 0) >= MAX_WAITS:
        await asyncio.sleep(min(wait_ms / 1000, POLL_SECONDS))
        return await when_stored(client, method, params)
    _waits[client] = _waits.get(client, 0) + 1
    try:
        return await when_stored(client, method, {**params, "waitMs": wait_ms})
    finally:
        _waits[client] -= 1
