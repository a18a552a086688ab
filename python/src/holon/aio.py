"""Holon's client for asyncio. Open one with `async with`, or with `await`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ._address import Path, holon_command
from .rpc import Opening
from .types import AsyncClient

__all__ = ["AsyncClient", "connect", "spawn"]


def spawn(
    db: Path | None = None,
    *,
    command: Sequence[str] | None = None,
    args: Sequence[str] = (),
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Opening[AsyncClient]:
    """Starts `holon transport stdio`. `command` stands for `holon`, and `args` are more flags."""
    return AsyncClient.spawn(holon_command(command, db, args), cwd=cwd, env=env)


def connect(url: str, *, token: str | None = None, ca: str | None = None) -> Opening[AsyncClient]:
    """Connects to tcp://, tls:// or unix://. `ca` is the PEM text of a certificate to trust."""
    return AsyncClient.connect(url, token=token, ca=ca)
