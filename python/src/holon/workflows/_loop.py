from __future__ import annotations

import asyncio
import contextvars
from collections import deque
from collections.abc import Callable
from typing import Any, NoReturn

from ._errors import NonRetriableError


class FunctionLoop(asyncio.AbstractEventLoop):
    """The event loop of one workflow function. It has no I/O and no clock, so the function runs the same way each time."""

    def __init__(self) -> None:
        self._ready: deque[tuple[asyncio.Handle, contextvars.Context, Callable[..., object], tuple[Any, ...]]] = deque()

    def run_until_quiet(self) -> None:
        """Lets the function get as far as it can. It has to be called from outside any task."""
        outer = asyncio.get_running_loop()
        asyncio._set_running_loop(self)
        try:
            while self._ready:
                handle, context, callback, args = self._ready.popleft()
                if not handle.cancelled():
                    context.run(callback, *args)
        finally:
            asyncio._set_running_loop(outer)

    def call_soon(self, callback: Any, *args: Any, context: contextvars.Context | None = None) -> asyncio.Handle:  # type: ignore[override]
        handle = asyncio.Handle(callback, args, self, context)
        self._ready.append((handle, contextvars.copy_context() if context is None else context, callback, args))
        return handle

    def create_future(self) -> asyncio.Future[Any]:
        return asyncio.Future(loop=self)

    def create_task(self, coro: Any, **options: Any) -> asyncio.Task[Any]:
        return asyncio.Task(coro, loop=self, **{name: value for name, value in options.items() if value is not None})

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        """A function that is dropped while it waits leaves pending tasks behind, which is no fault."""

    def get_debug(self) -> bool:
        return False

    def is_closed(self) -> bool:
        return False

    def is_running(self) -> bool:
        return True

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        fix = "Use ctx.sleep for time, and put I/O in a ctx.step."
        raise NonRetriableError(f"A workflow's function can await only its steps. {fix}", kind="not-a-step")

    call_later = call_at = run_in_executor = _refuse  # type: ignore[assignment]
    time = create_connection = getaddrinfo = subprocess_exec = subprocess_shell = _refuse
