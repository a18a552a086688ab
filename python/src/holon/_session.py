"""What the two clients share: the messages and the state of one connection, with no input or output."""

from __future__ import annotations

import itertools
import json
import logging
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ._errors import HolonError, from_wire, lost, to_wire

log = logging.getLogger("holon")

CONNECT_SECONDS = 30.0
# A write may wait ten seconds for the database's lock.
CLOSE_SECONDS = 12.0
MAX_SERVER_CALLS = 256
# How many `$/stream` messages a server may be ahead, and how many one that ignores credits may.
WINDOW = 8
MAX_BUFFERED_MESSAGES = 256
MAX_INCOMING_BYTES = 256 * 1024 * 1024

_encode = json.JSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode
_decode = json.JSONDecoder().raw_decode


@dataclass(frozen=True)
class Contract:
    """What a client has to know of its protocol at run time."""

    holon_handshake: bool = True
    calls_client: bool = False
    cancel_method: str = "$/cancelRequest"
    cancel_field: str = "id"
    error_codes: Mapping[str, int] = field(default_factory=dict)


class Call:
    """A request that has been sent. A stream's items wait in `batches`."""

    __slots__ = ("batches", "error", "id", "is_done", "result", "taken", "wake")

    def __init__(self, id: int, is_stream: bool) -> None:
        self.id = id
        self.is_done = False
        self.result: Any = None
        self.error: HolonError | None = None
        self.batches: deque[list[Any]] | None = deque() if is_stream else None
        self.taken = 0
        self.wake: Callable[[], object] | None = None

    def is_ready(self) -> bool:
        return self.is_done or bool(self.batches)

    def outcome(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.result

    def settle(self, result: Any, error: HolonError | None) -> None:
        self.result, self.error, self.is_done = result, error, True
        if self.wake is not None:
            self.wake()


class Session:
    """Threads share it with no lock: each change is one operation on a dict or a deque, and one thread reads at a time."""

    def __init__(self, contract: Contract) -> None:
        self.contract = contract
        self.max_frame_bytes = 8 * 1024 * 1024
        self.ended: HolonError | None = None
        self.lines: deque[bytes] = deque()
        self._calls: dict[int, Call] = {}
        self._ids = itertools.count(1)
        self._partial = bytearray()

    def greeting(self, token: str | None) -> tuple[str, dict[str, Any]] | None:
        """The request that opens the connection, if it needs one."""
        if not self.contract.holon_handshake:
            return None if token is None else ("$/authenticate", {"token": token})
        remote = {"clientKind": "remote", "remoteAuth": {"kind": "bearer", "token": token}}
        return "runtime/initialize", {} if token is None else remote

    def greeted(self, answer: Any) -> None:
        self.max_frame_bytes = answer.get("limits", {}).get("maxFrameBytes", self.max_frame_bytes)

    def request(self, method: str, params: Any, is_stream: bool = False) -> tuple[Call, bytes]:
        call = Call(next(self._ids), is_stream)
        frame = self._frame(
            {"jsonrpc": "2.0", "id": call.id, "method": method, "params": {} if params is None else params}
        )
        self._calls[call.id] = call
        # Checked afterwards, so that an end in another thread either finds the call or is seen here.
        if self.ended is not None:
            self._calls.pop(call.id, None)
            raise lost(self.ended.message, **self.ended.details)
        return call, self._credit(call, WINDOW) + frame if is_stream else frame

    def notification(self, method: str, params: Any) -> bytes:
        return self._frame({"jsonrpc": "2.0", "method": method, "params": {} if params is None else params})

    def cancel(self, call: Call, error: HolonError | None = None) -> bytes:
        """Ends a call now. Its reply will be dropped."""
        if self._calls.pop(call.id, None) is None:
            return b""
        call.settle(None, error or HolonError("cancelled", "The call was cancelled."))
        return self.notification(self.contract.cancel_method, {self.contract.cancel_field: call.id})

    def cancel_streams(self) -> bytes:
        return b"".join(self.cancel(call) for call in list(self._calls.values()) if call.batches is not None)

    def take(self, call: Call) -> tuple[list[Any], bytes]:
        """A stream's next items, and the credit to send for them."""
        assert call.batches
        call.taken += 1
        is_due = call.taken % (WINDOW // 2) == 0 and not call.is_done
        return call.batches.popleft(), self._credit(call, WINDOW // 2) if is_due else b""

    def reply(self, id: Any, result: Any = None, failure: BaseException | None = None) -> bytes:
        """The answer to a server's call. What a handler has raised stays here, unless it is a `HolonError`."""
        try:
            if isinstance(failure, HolonError):
                return self._frame({"jsonrpc": "2.0", "id": id, "error": to_wire(failure, self.contract.error_codes)})
            if failure is None:
                return self._frame({"jsonrpc": "2.0", "id": id, "result": result})
        except HolonError as unfit:
            failure = unfit
        log.error("A handler of the client failed", exc_info=failure)
        return self.reply(id, failure=HolonError("internal_error", "The client’s handler failed."))

    def feed(self, chunk: bytes) -> None:
        *lines, rest = chunk.split(b"\n")
        if lines and self._partial:
            lines[0] = bytes(self._partial) + lines[0]
            self._partial.clear()
        self._partial += rest
        self.lines.extend(lines)
        if len(self._partial) > MAX_INCOMING_BYTES:
            self.end(lost("The server sent a line with no end."))

    def receive(self, line: bytes) -> dict[str, Any] | bytes | None:
        """Returns a message that is for a handler, or bytes to send, or nothing."""
        try:
            message = _decode(line.decode().lstrip("\ufeff \t"))[0]
        except (ValueError, RecursionError):
            # Such as a log line that a server has printed between its messages.
            return None
        if not isinstance(message, dict) or "jsonrpc" not in message:
            return None
        method = message.get("method")
        if method == "$/stream":
            return self._receive_items(message.get("params"))
        if isinstance(method, str):
            return message
        id, error = message.get("id"), message.get("error")
        failure = None if error is None else from_wire(error, self.contract.error_codes)
        if type(id) is int and (call := self._calls.pop(id, None)):
            call.settle(message.get("result"), failure)
        elif id is None and failure is not None:
            # Nobody can tell which call is left hanging.
            self.end(lost(f"The server refused a message without naming its call. {failure.message}"))
        return None

    def end(self, why: HolonError) -> None:
        self.ended = self.ended or why
        self._partial.clear()
        for id in list(self._calls):
            if call := self._calls.pop(id, None):
                call.settle(None, lost(self.ended.message, **self.ended.details))

    def _receive_items(self, params: Any) -> bytes | None:
        id, items = (params.get("id"), params.get("items")) if isinstance(params, dict) else (None, None)
        call = self._calls.get(id) if type(id) is int else None
        if call is None or call.batches is None or not isinstance(items, list):
            return None
        call.batches.append(items)
        if call.wake is not None:
            call.wake()
        if len(call.batches) <= MAX_BUFFERED_MESSAGES:
            return None
        return self.cancel(
            call, HolonError("busy", "The server sends items faster than they are taken, and ignores $/credit.")
        )

    def _credit(self, call: Call, messages: int) -> bytes:
        return self.notification("$/credit", {"id": call.id, "messages": messages})

    def _frame(self, message: dict[str, Any]) -> bytes:
        try:
            # A lone surrogate, which UTF-8 lacks, goes as its JSON escape.
            frame = (_encode(message) + "\n").encode(errors="backslashreplace")
        except (TypeError, ValueError, RecursionError) as cause:
            raise HolonError(
                "invalid_params", f"The value is not JSON: {cause}.", fix="Use dicts, lists, text and finite numbers."
            ) from cause
        if len(frame) - 1 > self.max_frame_bytes:
            sizes = f"The message has {len(frame) - 1} bytes; the limit is {self.max_frame_bytes}."
            raise HolonError("frame_too_large", sizes, fix="Split it over several calls.")
        return frame


def no_handler(method: str) -> HolonError:
    return HolonError("method_not_found", f"The client has no handler for {method}.", fix="Give the client one.")


def too_many_calls() -> HolonError:
    return HolonError("busy", f"The client is busy with {MAX_SERVER_CALLS} calls.")


def first_page(params: Any) -> dict[str, Any]:
    """The params for following a log. A wait of 0 would turn following into spinning."""
    return {**(params or {}), "waitMs": (params or {}).get("waitMs") or 30_000}
