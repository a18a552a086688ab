from __future__ import annotations

import asyncio
import contextlib
import contextvars
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from ._errors import failure_of, quote, storable

enclosing_step: contextvars.ContextVar[tuple[object, str] | None] = contextvars.ContextVar("step", default=None)
"""The replay and the key of the step whose body is running."""


@dataclass(frozen=True)
class StepContext:
    idempotency_key: str
    """The same for every attempt of this step. Give it to a service that can tell a repeat by it."""
    attempt: int
    stopped: threading.Event = field(default_factory=threading.Event)
    """Set when its time is up, its run is cancelled, or another worker has the run. An async body is cancelled as well."""


@dataclass(frozen=True)
class Code:
    body: Callable[..., Any]
    timeout_ms: int | None = None
    undo: Callable[..., Any] | None = None
    undone: tuple[Any, ...] = ()
    """For the body of an undo: the result that it takes back."""


class StepTimeoutError(Exception):
    kind = "timed-out"


async def attempt_step(owner: object, key: str, code: Code, context: StepContext) -> tuple[dict[str, Any], int]:
    """Returns the outcome and its size."""
    enclosing_step.set((owner, key))
    running = asyncio.ensure_future(_call(code, context))
    try:
        if not (await asyncio.wait([running], timeout=code.timeout_ms and code.timeout_ms / 1000))[0]:
            raise StepTimeoutError(f"The step {quote(key)} took more than {code.timeout_ms} ms.")
        if running.cancelled():
            raise RuntimeError(f"The step {quote(key)} let a CancelledError through.")
        result = running.result()
        output, size = storable(None if code.undone else result, f"The result of the step {quote(key)}")
        return {"attempt": context.attempt, "output": output}, size
    except Exception as raised:
        error = {**failure_of(raised, "step-failed"), "retriable": getattr(raised, "retriable", True) is not False}
        return {"attempt": context.attempt, "error": error}, 0
    finally:
        if running.cancel():
            context.stopped.set()


async def _call(code: Code, context: StepContext) -> Any:
    args = (*code.undone, context) if _required_arguments(code.body) > len(code.undone) else code.undone
    result = code.body(*args) if inspect.iscoroutinefunction(code.body) else await _on_thread(lambda: code.body(*args))
    try:
        return await result if inspect.isawaitable(result) else result
    except SystemExit as raised:
        raise RuntimeError(f"The step raised {raised!r}.") from raised


def _required_arguments(body: Callable[..., Any]) -> int:
    with contextlib.suppress(ValueError):
        wanted = inspect.signature(body).parameters.values()
        return sum(one.default is one.empty and one.kind < one.VAR_POSITIONAL for one in wanted)
    return 0


def _on_thread(work: Callable[[], Any]) -> asyncio.Future[Any]:
    """Not a pool's, in whose queue a step could wait until its lease or its time had gone."""
    result: Future[Any] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except (StopIteration, SystemExit) as raised:
            # A future cannot carry the one, and the other would end the worker.
            result.set_exception(RuntimeError(f"The step raised {raised!r}."))
        except BaseException as raised:
            result.set_exception(raised)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), name="holon-step", daemon=True).start()
    return asyncio.wrap_future(result)
