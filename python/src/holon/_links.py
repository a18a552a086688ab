"""The byte streams of the blocking client. One thread may read while another writes."""

from __future__ import annotations

import contextlib
import socket
import subprocess
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

from ._address import Address, Path
from ._errors import HolonError, lost
from ._session import CONNECT_SECONDS

if TYPE_CHECKING:
    import ssl

CHUNK_BYTES = 64 * 1024


class Link(Protocol):
    def read(self) -> bytes:
        """Nothing means that it has ended."""

    def write(self, data: bytes) -> None: ...

    def end(self) -> None:
        """Tells the server that nothing more will come."""

    def abort(self) -> None:
        """Ends a read or a write that blocks."""

    def release(self) -> HolonError:
        """Frees it once reading has ended, and says why that was."""


class ChildLink:
    def __init__(self, command: list[str], cwd: Path | None, env: Mapping[str, str] | None) -> None:
        # In a session of its own, so that Ctrl+C does not end it before the last call. It ends when its input does.
        pipe = subprocess.PIPE
        self._child = subprocess.Popen(
            command, bufsize=0, stdin=pipe, stdout=pipe, cwd=cwd, env=env, start_new_session=True
        )
        assert self._child.stdin and self._child.stdout
        self._input, self._output = self._child.stdin, self._child.stdout

    def read(self) -> bytes:
        return self._output.read(CHUNK_BYTES)

    def write(self, data: bytes) -> None:
        written = self._input.write(data)
        while written < len(data):
            written += self._input.write(data[written : written + CHUNK_BYTES])

    def end(self) -> None:
        self._input.close()

    def abort(self) -> None:
        self._child.kill()

    def release(self) -> HolonError:
        self._input.close()
        self._output.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(5)
        self._child.kill()
        code = self._child.wait()
        return lost(f"The server exited with code {code}.", exitCode=code)


class SocketLink:
    def __init__(self, connected: socket.socket) -> None:
        self._socket = connected

    def read(self) -> bytes:
        return self._socket.recv(CHUNK_BYTES)

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def end(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def abort(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def release(self) -> HolonError:
        self._socket.close()
        return lost("The connection ended.")


class TlsLink(SocketLink):
    """TLS in memory, since two threads must not be inside one `SSLSocket` at once."""

    def __init__(self, connected: socket.socket, context: ssl.SSLContext, host: str) -> None:
        import ssl

        super().__init__(connected)
        self._needs_bytes = ssl.SSLWantReadError
        self._lock = threading.Lock()
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=host)
        while True:
            try:
                self._tls.do_handshake()
                return
            except ssl.SSLWantReadError:
                super().write(self._outgoing.read())
                self._receive()

    def read(self) -> bytes:
        while True:
            with self._lock, contextlib.suppress(self._needs_bytes):
                return self._tls.read(CHUNK_BYTES)
            self._receive()

    def write(self, data: bytes) -> None:
        with self._lock:
            self._tls.write(data)
            encrypted = self._outgoing.read()
        super().write(encrypted)

    def _receive(self) -> None:
        chunk = super().read()
        with self._lock:
            if chunk:
                self._incoming.write(chunk)
            else:
                self._incoming.write_eof()


def dial(address: Address) -> Link:
    if address.path is None:
        connected = socket.create_connection((address.host, address.port), CONNECT_SECONDS)
    else:
        connected = socket.socket(socket.AF_UNIX)
    try:
        if address.path is None:
            connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        else:
            connected.connect(address.path)
        link = SocketLink(connected) if address.tls is None else TlsLink(connected, address.tls, address.host)
        connected.settimeout(None)
        return link
    except BaseException:
        connected.close()
        raise
