from __future__ import annotations

import inspect
import threading
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, cast

from ._address import Path, cannot_connect, cannot_start, checked_command, parse_url
from ._connection import Connection
from ._errors import HolonError, lost, not_blocking
from ._links import ChildLink, Link, dial
from ._session import CONNECT_SECONDS, Call, Contract, Session, first_page

if TYPE_CHECKING:
    from typing_extensions import Self

HandlersT = TypeVar("HandlersT")
ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")


class Stream(Generic[ItemT, ResultT]):
    """The items of one call, to loop over once. Leaving the loop cancels the call."""

    def __init__(
        self, connection: Connection, call: Call, method: str, deadline: float | None, timeout: float | None
    ) -> None:
        self._connection, self._call, self._method, self._timeout = connection, call, method, timeout
        self._deadline = deadline

    def __iter__(self) -> Generator[ItemT, None, None]:
        connection, call = self._connection, self._call
        try:
            while not call.is_done or call.batches:
                connection.wait(call, self._method, self._deadline, self._timeout)
                if call.batches:
                    items, credit = connection.session.take(call)
                    if credit:
                        connection.send(credit)
                    yield from items
            call.outcome()
        finally:
            connection.cancel(call)

    def result(self) -> ResultT:
        """What the call returned after its items. Those that have not been taken are dropped."""
        for _ in self:
            pass
        return cast(ResultT, self._call.outcome())


class BaseClient(Generic[HandlersT]):
    """A blocking client with no types of its own. `holon contract python` makes subclasses that have them."""

    contract: ClassVar[Contract] = Contract()

    def __init__(self, link: Link, token: str | None, handlers: HandlersT | None) -> None:
        self._session = Session(self.contract)
        self._connection = Connection(link, self._session, cast("Mapping[str, Any]", handlers or {}))
        self._is_closed = False
        self.handshake: Any = None
        """What the server answered to Holon's handshake."""
        silent = lost(f"The server did not answer the handshake in {CONNECT_SECONDS:.0f} s.")
        watchdog = threading.Timer(CONNECT_SECONDS, self._connection.abandon, [silent])
        watchdog.start()
        try:
            if any(map(inspect.iscoroutinefunction, cast("Mapping[str, Any]", handlers or {}).values())):
                raise not_blocking()
            if greeting := self._session.greeting(token):
                self.handshake = self.request(*greeting)
                self._session.greeted(self.handshake)
        except BaseException:
            self.close()
            raise
        finally:
            watchdog.cancel()
        if handlers or self.contract.calls_client:
            self._connection.read_in_background()

    @classmethod
    def spawn(
        cls,
        command: Sequence[str],
        *,
        handlers: HandlersT | None = None,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Self:
        """Starts a server as given, and talks to it over stdio. Its stderr is this process's."""
        try:
            link = ChildLink(checked_command(command), cwd, env)
        except OSError as cause:
            raise cannot_start(command[0], cause) from cause
        return cls(link, None, handlers)

    @classmethod
    def connect(
        cls, url: str, *, token: str | None = None, ca: str | None = None, handlers: HandlersT | None = None
    ) -> Self:
        """Connects to tcp://, tls:// or unix://. `ca` is the PEM text of a certificate to trust."""
        address = parse_url(url, token, ca)
        try:
            link = dial(address)
        except OSError as cause:
            raise cannot_connect(url, cause) from cause
        return cls(link, address.token, handlers)

    @property
    def has_ended(self) -> bool:
        """Whether the connection is known to be gone. It is not made again."""
        return self._session.ended is not None

    def request(self, method: str, params: Any = None, *, timeout: float | None = None) -> Any:
        """Calls any method, with no types. After `timeout` seconds it is cancelled, and raises `timed_out`."""
        deadline = self._connection.deadline(timeout)
        call, frame = self._session.request(method, params)
        self._connection.send(frame)
        self._connection.wait(call, method, deadline, timeout)
        return call.outcome()

    def request_stream(self, method: str, params: Any = None, *, timeout: float | None = None) -> Stream[Any, Any]:
        deadline = self._connection.deadline(timeout)
        call, frames = self._session.request(method, params, is_stream=True)
        self._connection.send(frames)
        return Stream(self._connection, call, method, deadline, timeout)

    def send_notification(self, method: str, params: Any = None) -> None:
        self._connection.send(self._session.notification(method, params))

    def follow_log(self, method: str, params: Any = None) -> Iterator[Any]:
        """Yields a log's entries, then each new one as it is written, until the client is closed."""
        wanted = first_page(params)
        while not self._is_closed:
            try:
                page = self.request(method, wanted)
            except HolonError as error:
                if error.kind != "busy" and not self._is_closed:
                    raise
                page = {"items": [], "lastSeq": wanted.get("afterSeq")}
            yield from page["items"]
            if not page["items"] and page["lastSeq"] == wanted.get("afterSeq"):
                # A server that is ending answers a wait at once.
                time.sleep(0.05)
            wanted["afterSeq"] = page["lastSeq"]

    def close(self) -> None:
        """Cancels its streams, lets the server answer its calls, and waits for a child to exit."""
        self._is_closed = True
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
