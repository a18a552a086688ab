"""One connection of the blocking client, which any number of threads may use."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from ._errors import HolonError, lost, timed_out
from ._links import Link
from ._session import CLOSE_SECONDS, MAX_SERVER_CALLS, Call, Session, log, no_handler, too_many_calls


class Connection:
    """A thread that waits does the reading itself if no other does, since handing a reply over would double the time of a call.

    A thread that only reads is started when the server may speak first, or a wait has a time limit.
    """

    def __init__(self, link: Link, session: Session, handlers: Mapping[str, Callable[[Any], Any]]) -> None:
        self.session = session
        self._link = link
        self._handlers = handlers
        self._writing = threading.Lock()
        # Re-entrant, so that a notification's handler can make a call.
        self._reading = threading.RLock()
        self._changed = threading.Condition()
        self._waiting = 0
        self._reader: threading.Thread | None = None
        self._is_released = False
        self._places = threading.BoundedSemaphore(MAX_SERVER_CALLS)

    def send(self, data: bytes) -> None:
        try:
            with self._writing:
                self._link.write(data)
        except (OSError, ValueError):
            # A server that has stopped reading may still have replies on the way, and the reader learns of the end.
            pass
        except BaseException:
            self.abandon(lost("A message was interrupted halfway."))
            raise

    def deadline(self, timeout: float | None) -> float | None:
        if timeout is None or timeout >= threading.TIMEOUT_MAX:
            return None
        if self._reader is threading.current_thread():
            fix = "Leave the timeout out, or make the call on another thread."
            raise HolonError(
                "invalid_params", "A notification’s handler does the reading, so its calls cannot time out.", fix=fix
            )
        return time.monotonic() + timeout

    def wait(self, call: Call, method: str, deadline: float | None, timeout: float | None) -> None:
        """Returns once the call has ended or has items. One that is interrupted or runs out of time is cancelled."""
        try:
            if deadline is not None:
                self.read_in_background()
            may_read = self._reader is None or self._reader is threading.current_thread()
            if not (may_read and self._reading.acquire(blocking=False)) and not self._wait_for_others(
                call, may_read, deadline
            ):
                if not call.is_ready():
                    self.cancel(call, timed_out(method, timeout))
                return
            try:
                while not call.is_ready() and not self._is_released:
                    self._read()
            finally:
                self._reading.release()
                self._tell_others()
        except BaseException:
            self.cancel(call)
            raise

    def cancel(self, call: Call, error: HolonError | None = None) -> None:
        if notification := self.session.cancel(call, error):
            self.send(notification)

    def read_in_background(self) -> threading.Thread:
        with self._changed:
            if self._reader is None:
                self._reader = threading.Thread(target=self._read_to_the_end, name="holon-reader", daemon=True)
                self._reader.start()
            return self._reader

    def abandon(self, why: HolonError) -> None:
        self.session.end(why)
        self._link.abort()
        self._tell_others()

    def close(self) -> None:
        watchdog = threading.Timer(CLOSE_SECONDS, self.abandon, [lost("The server did not end when its input did.")])
        watchdog.start()
        try:
            reader = self.read_in_background()
            self.send(self.session.cancel_streams())
            with self._writing:
                self._link.end()
            if reader is not threading.current_thread():
                reader.join(CLOSE_SECONDS + 1)
        finally:
            watchdog.cancel()

    def _wait_for_others(self, call: Call, may_read: bool, deadline: float | None) -> bool:
        """Returns whether this thread has become the one that reads."""
        with self._changed:
            self._waiting += 1
            try:
                while not call.is_ready():
                    if may_read and self._reading.acquire(blocking=False):
                        return True
                    if not self._changed.wait(None if deadline is None else deadline - time.monotonic()):
                        break
                return False
            finally:
                self._waiting -= 1

    def _tell_others(self) -> None:
        if self._waiting:
            with self._changed:
                self._changed.notify_all()

    def _read_to_the_end(self) -> None:
        with self._reading:
            while not self._is_released:
                self._read()

    def _read(self) -> None:
        """Handles one message, or reads one chunk."""
        session = self.session
        if session.lines:
            received = session.receive(session.lines.popleft())
            if isinstance(received, dict):
                self._serve(received)
            elif received:
                self.send(received)
        else:
            try:
                chunk = self._link.read() if session.ended is None else b""
            except OSError:
                chunk = b""
            if chunk:
                return session.feed(chunk)
            self._is_released = True
            session.end(self._link.release())
        self._tell_others()

    def _serve(self, message: dict[str, Any]) -> None:
        handler, params = self._handlers.get(message["method"]), message.get("params") or {}
        if "id" not in message:
            # On the thread that reads, so that they are handled in order and before the replies behind them.
            try:
                if handler is not None:
                    handler(params)
            except (Exception, SystemExit):
                log.exception("A handler of the client failed")
        elif handler is not None and self._places.acquire(blocking=False):
            threading.Thread(target=self._answer, args=(message["id"], handler, params), daemon=True).start()
        else:
            self.send(
                self.session.reply(
                    message["id"], failure=too_many_calls() if handler else no_handler(message["method"])
                )
            )

    def _answer(self, id: Any, handler: Callable[[Any], Any], params: Any) -> None:
        try:
            reply = self.session.reply(id, handler(params))
        except (Exception, SystemExit) as failure:
            reply = self.session.reply(id, failure=failure)
        self.send(reply)
        self._places.release()
