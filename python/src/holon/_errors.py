from __future__ import annotations

from collections.abc import Mapping
from typing import Any

# The kinds that a client makes itself, or that any JSON-RPC server may send.
CODES = {
    "parse_error": -32700,
    "invalid_request": -32600,
    "method_not_found": -32601,
    "invalid_params": -32602,
    "internal_error": -32603,
    "cancelled": -32800,
    "frame_too_large": 1004,
    "busy": 1006,
    "connection_lost": -32097,
    "timed_out": -32096,
}


class HolonError(Exception):
    """A call's failure. Branch on `kind`, and expect kinds that are newer than this package."""

    def __init__(
        self,
        kind: str,
        message: str = "",
        *,
        code: int | None = None,
        retriable: bool | None = None,
        fix: str | None = None,
        issues: list[dict[str, str]] | None = None,
        details: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(kind, message)
        self.kind = kind
        self.message = message
        self.code = CODES.get(kind) if code is None else code
        self.retriable = kind in ("busy", "connection_lost") if retriable is None else retriable
        self.fix = fix
        self.issues = issues or []
        self.details = details or {}

    def __str__(self) -> str:
        return f"{self.message} [{self.kind}]" + (f" {self.fix}" if self.fix else "")


def from_wire(sent: Any, codes: Mapping[str, int]) -> HolonError:
    error = sent if isinstance(sent, dict) else {}
    code, message, data = error.get("code"), str(error.get("message", "")), error.get("data")
    if isinstance(data, dict) and isinstance(data.get("kind"), str):
        facts = {name: data.get(name) for name in ("retriable", "fix", "issues", "details")}
        return HolonError(data["kind"], message, code=code, **facts)
    # From another library, the code picks the kind and `data` is all detail.
    kind = next((name for name, known in (*codes.items(), *CODES.items()) if known == code), "internal_error")
    details = data if data is None or isinstance(data, dict) else {"data": data}
    return HolonError(kind, message, code=code, details=details)


def to_wire(error: HolonError, codes: Mapping[str, int]) -> dict[str, Any]:
    code = codes.get(error.kind, CODES["internal_error"]) if error.code is None else error.code
    data = {"kind": error.kind, "retriable": error.retriable, "fix": error.fix, "details": error.details or None}
    return {
        "code": code,
        "message": error.message,
        "data": {key: value for key, value in data.items() if value is not None},
    }


def lost(message: str, **details: Any) -> HolonError:
    return HolonError(
        "connection_lost",
        message,
        fix="Open a new client. A call that was sent may have taken effect.",
        details=details,
    )


def timed_out(method: str, seconds: float | None) -> HolonError:
    fix = "The call was cancelled, but may have taken effect. Check before you repeat it."
    return HolonError("timed_out", f"{method} was not answered in {seconds} s.", fix=fix)


def not_blocking() -> HolonError:
    fix = "Write it with def, and run a coroutine in it with asyncio.run."
    return HolonError("invalid_params", "The handler is async, and nothing here would await it.", fix=fix)
