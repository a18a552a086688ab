from __future__ import annotations

import asyncio
import contextlib
import inspect
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Generator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, cast

from ._address import Path, cannot_connect, cannot_start, checked_command, parse_url
from ._errors import HolonError, lost, timed_out
from ._session import (
    CLOSE_SECONDS,
    CONNECT_SECONDS,
    MAX_SERVER_CALLS,
    Call,
    Contract,
    Session,
    first_page,
    log,
    no_handler,
    too_many_calls,
)

if TYPE_CHECKING:
    from typing_extensions import Self

ClientT = TypeVar("ClientT", bound="AsyncBaseClient[Any]")
HandlersT = TypeVar("HandlersT")
ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

# Reading cannot pause for handlers, since one may be waiting for a reply.
MAX_UNFINISHED_HANDLERS = 32_768


class Opening(Generic[ClientT]):
    """A client that is being opened, for `await` or for `async with`."""

    def __init__(self, opening: Coroutine[Any, Any, ClientT]) -> None:
        self._opening = opening

    def __await__(self) -> Generator[Any, None, ClientT]:
        return self._opening.__await__()

    async def __aenter__(self) -> ClientT:
        self._client = await self._opening
        return self._client

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()


class AsyncStream(Generic[ItemT, ResultT]):
    """The items of one call, to loop over once. Leaving the loop cancels the call."""

    def __init__(self, client: AsyncBaseClient[Any], call: Call) -> None:
        self._client, self._call = client, call

    async def __aiter__(self) -> AsyncGenerator[ItemT, None]:
        client, call = self._client, self._call
        try:
            while not call.is_done or call.batches:
                await client._wait(call)
                if call.batches:
                    items, credit = client._session.take(call)
                    client._write(credit)
                    for item in items:
                        yield item
            call.outcome()
        finally:
            client._write(client._session.cancel(call))

    async def result(self) -> ResultT:
        """What the call returned after its items. Those that have not been taken are dropped."""
        async for _ in self:
            pass
        return cast(ResultT, self._call.outcome())


class AsyncBaseClient(Generic[HandlersT]):
    """An asyncio client with no types of its own. Cancelling a task cancels its call."""

    contract: ClassVar[Contract] = Contract()

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        child: asyncio.subprocess.Process | None,
        handlers: HandlersT | None,
    ) -> None:
        self.handshake: Any = None
        """What the server answered to Holon's handshake."""
        self._session = Session(self.contract)
        self._writer, self._child = writer, child
        self._handlers = cast("Mapping[str, Callable[[Any], Any]]", handlers or {})
        self._is_closed = False
        self._draining = asyncio.Lock()
        self._notifications: set[asyncio.Task[None]] = set()
        self._server_calls: dict[asyncio.Task[None], Any] = {}
        self._reading = asyncio.create_task(self._read_to_the_end(reader))

    @classmethod
    def spawn(
        cls,
        command: Sequence[str],
        *,
        handlers: HandlersT | None = None,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Opening[Self]:
        """Starts a server as given, and talks to it over stdio. Its stderr is this process's."""
        words = checked_command(command)

        async def start() -> Self:
            pipe = asyncio.subprocess.PIPE
            try:
                child = await asyncio.create_subprocess_exec(
                    *words, stdin=pipe, stdout=pipe, cwd=cwd, env=env, start_new_session=True
                )
            except OSError as cause:
                raise cannot_start(words[0], cause) from cause
            assert child.stdin and child.stdout
            return await cls(child.stdout, child.stdin, child, handlers)._greet(None)

        return Opening(start())

    @classmethod
    def connect(
        cls, url: str, *, token: str | None = None, ca: str | None = None, handlers: HandlersT | None = None
    ) -> Opening[Self]:
        """Connects to tcp://, tls:// or unix://. `ca` is the PEM text of a certificate to trust."""
        address = parse_url(url, token, ca)

        async def dial() -> Self:
            if address.path is None:
                dialling = asyncio.open_connection(address.host, address.port, ssl=address.tls)
            else:
                dialling = asyncio.open_unix_connection(address.path)
            try:
                reader, writer = await asyncio.wait_for(dialling, CONNECT_SECONDS)
            except (OSError, asyncio.TimeoutError) as cause:
                raise cannot_connect(url, cause) from cause
            return await cls(reader, writer, None, handlers)._greet(address.token)

        return Opening(dial())

    @property
    def has_ended(self) -> bool:
        """Whether the connection is known to be gone. It is not made again."""
        return self._session.ended is not None

    async def request(self, method: str, params: Any = None, *, timeout: float | None = None) -> Any:
        """Calls any method, with no types. After `timeout` seconds it is cancelled, and raises `timed_out`."""
        call, frame = self._session.request(method, params)
        self._write(frame)
        timer = self._limit(call, method, timeout)
        try:
            await self._wait(call)
        finally:
            self._write(self._session.cancel(call))
            if timer is not None:
                timer.cancel()
        return call.outcome()

    def request_stream(self, method: str, params: Any = None, *, timeout: float | None = None) -> AsyncStream[Any, Any]:
        call, frames = self._session.request(method, params, is_stream=True)
        self._write(frames)
        self._limit(call, method, timeout)
        return AsyncStream(self, call)

    async def send_notification(self, method: str, params: Any = None) -> None:
        await self._send(self._session.notification(method, params))

    async def follow_log(self, method: str, params: Any = None) -> AsyncIterator[Any]:
        """Yields a log's entries, then each new one as it is written, until the client is closed."""
        wanted = first_page(params)
        while not self._is_closed:
            try:
                page = await self.request(method, wanted)
            except HolonError as error:
                if error.kind != "busy" and not self._is_closed:
                    raise
                page = {"items": [], "lastSeq": wanted.get("afterSeq")}
            for entry in page["items"]:
                yield entry
            if not page["items"] and page["lastSeq"] == wanted.get("afterSeq"):
                # A server that is ending answers a wait at once.
                await asyncio.sleep(0.05)
            wanted["afterSeq"] = page["lastSeq"]

    async def close(self) -> None:
        """Cancels its streams, lets the server answer its calls, and waits for a child to exit."""
        self._write(self._session.cancel_streams())
        self._is_closed = True
        with contextlib.suppress(OSError):
            # TLS cannot end one direction alone.
            self._writer.write_eof() if self._writer.can_write_eof() else self._writer.close()
        if not (await asyncio.wait([self._reading], timeout=CLOSE_SECONDS))[0]:
            self._abandon(lost("The server did not end when its input did."))
            await asyncio.wait([self._reading], timeout=1)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _greet(self, token: str | None) -> Self:
        try:
            if greeting := self._session.greeting(token):
                self.handshake = await self.request(*greeting, timeout=CONNECT_SECONDS)
                self._session.greeted(self.handshake)
        except BaseException:
            await self.close()
            raise
        return self

    def _write(self, data: bytes) -> None:
        if data and not self._is_closed and not self._writer.is_closing():
            self._writer.write(data)

    async def _send(self, data: bytes) -> None:
        self._write(data)
        async with self._draining:
            with contextlib.suppress(OSError):
                await self._writer.drain()

    def _limit(self, call: Call, method: str, timeout: float | None) -> asyncio.TimerHandle | None:
        if timeout is None:
            return None
        return asyncio.get_running_loop().call_later(
            timeout, lambda: self._write(self._session.cancel(call, timed_out(method, timeout)))
        )

    async def _wait(self, call: Call) -> None:
        if not call.is_ready():
            changed = asyncio.Event()
            call.wake = changed.set
            await changed.wait()

    def _abandon(self, why: HolonError) -> None:
        self._session.end(why)
        if self._child is None:
            self._writer.transport.abort()
        elif self._child.returncode is None:
            self._child.kill()

    async def _read_to_the_end(self, reader: asyncio.StreamReader) -> None:
        session = self._session
        with contextlib.suppress(OSError):
            while session.ended is None and (chunk := await reader.read(64 * 1024)):
                session.feed(chunk)
                while session.lines:
                    received = session.receive(session.lines.popleft())
                    if isinstance(received, dict):
                        self._serve(received)
                    elif received:
                        self._write(received)
        self._writer.close()
        why = lost("The connection ended.")
        if self._child is not None:
            timer = asyncio.get_running_loop().call_later(5, self._abandon, why)
            code = await self._child.wait()
            timer.cancel()
            why = lost(f"The server exited with code {code}.", exitCode=code)
        session.end(why)
        for task in list(self._server_calls):
            task.cancel()

    def _serve(self, message: dict[str, Any]) -> None:
        method, params = message["method"], message.get("params") or {}
        handler = self._handlers.get(method)
        if method == self.contract.cancel_method and isinstance(params, dict):
            for task, id in self._server_calls.items():
                if id == params.get(self.contract.cancel_field):
                    task.cancel()
        elif "id" in message and (handler is None or len(self._server_calls) >= MAX_SERVER_CALLS):
            self._write(self._session.reply(message["id"], failure=too_many_calls() if handler else no_handler(method)))
        elif handler is not None and "id" in message:
            task = asyncio.create_task(self._answer(message["id"], handler, params))
            self._server_calls[task] = message["id"]
            task.add_done_callback(self._server_calls.pop)
        elif len(self._notifications) >= MAX_UNFINISHED_HANDLERS:
            self._abandon(lost("The server sends messages faster than the client’s handlers end."))
        elif handler is not None:
            task = asyncio.create_task(_notify(handler, params))
            self._notifications.add(task)
            task.add_done_callback(self._notifications.discard)

    async def _answer(self, id: Any, handler: Callable[[Any], Any], params: Any) -> None:
        try:
            reply = self._session.reply(id, await _run(handler, params))
        except asyncio.CancelledError:
            reply = self._session.reply(id, failure=HolonError("cancelled", "The call was cancelled."))
        except Exception as failure:
            reply = self._session.reply(id, failure=failure)
        await self._send(reply)


async def _run(handler: Callable[[Any], Any], params: Any) -> Any:
    result = handler(params)
    return await result if inspect.isawaitable(result) else result


async def _notify(handler: Callable[[Any], Any], params: Any) -> None:
    try:
        await _run(handler, params)
    except Exception:
        log.exception("A handler of the client failed")
