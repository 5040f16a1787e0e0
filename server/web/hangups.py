"""Stopping work that nobody is waiting for."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from fastapi import HTTPException, Request


async def unless_hung_up[T](request: Request, work: Coroutine[Any, Any, T]) -> T:
    """Await `work`, cancelling it if the client leaves. The body must have been read."""
    working = asyncio.ensure_future(work)
    leaving = asyncio.ensure_future(request.receive())  # only a disconnect is left to receive
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise HTTPException(499, "The client hung up")
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()
