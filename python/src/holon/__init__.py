"""A client for Holon's protocol. `holon.aio` has the same for asyncio, and `holon.types` the records."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from . import aio
from ._address import Path, holon_command
from ._errors import HolonError
from ._worker import run_worker
from .types import Client

__all__ = ["Client", "HolonError", "aio", "connect", "run_worker", "spawn"]


def spawn(
    db: Path | None = None,
    *,
    command: Sequence[str] | None = None,
    args: Sequence[str] = (),
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Client:
    """Starts `holon transport stdio`. `command` stands for `holon`, and `args` are more flags."""
    return Client.spawn(holon_command(command, db, args), cwd=cwd, env=env)


def connect(url: str, *, token: str | None = None, ca: str | None = None) -> Client:
    """Connects to tcp://, tls:// or unix://. `ca` is the PEM text of a certificate to trust."""
    return Client.connect(url, token=token, ca=ca)
