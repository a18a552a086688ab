from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

MAX_VALUE_BYTES = 2 * 1024 * 1024 - 8192


class NonRetriableError(Exception):
    """Raised by a step, it ends the retries. Any exception whose `retriable` is False does the same."""

    retriable = False

    def __init__(self, message: str, *, kind: str | None = None) -> None:
        super().__init__(message)
        self.kind = kind


class WorkflowError(Exception):
    """A failure as it was stored: of a step, raised in its function, or of a run. `name` is the class of the original."""

    def __init__(self, failure: Mapping[str, Any]) -> None:
        super().__init__(failure["message"])
        self.name: str = failure.get("name", "WorkflowError")
        self.kind: str = failure["kind"]
        self.message: str = failure["message"]
        self.step_key: str | None = failure.get("stepKey")


def failure_of(raised: BaseException, kind: str) -> dict[str, Any]:
    while len(inner := getattr(raised, "exceptions", [])) == 1:
        raised = inner[0]
    name = raised.name if isinstance(raised, WorkflowError) else type(raised).__name__
    own = getattr(raised, "kind", None)
    return {"name": name, "kind": own if isinstance(own, str) else kind, "message": (str(raised) or name)[:1000]}


def blamed_step(raised: BaseException | None) -> str | None:
    """The step whose failure this is, or was caused by."""
    seen: set[int] = set()
    while raised is not None and id(raised) not in seen:
        if isinstance(raised, WorkflowError):
            return raised.step_key
        seen.add(id(raised))
        raised = next(iter(getattr(raised, "exceptions", ())), raised.__cause__ or raised.__context__)
    return None


def storable(value: Any, what: str) -> tuple[Any, int]:
    """A copy and its size. `what` names the value for the error, which ends a step's retries: its effect has happened."""
    try:
        text = json.dumps(value, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as why:
        fix = "Use dicts, lists, strings, finite numbers, booleans and None."
        raise NonRetriableError(f"{what} is not JSON ({why}). {fix}", kind="value-not-json") from None
    if (size := len(text.encode(errors="replace"))) > MAX_VALUE_BYTES:
        fix = "Keep large content in a file or an artifact, and pass its name."
        raise NonRetriableError(
            f"{what} has {size} bytes, and the limit is {MAX_VALUE_BYTES}. {fix}", kind="value-too-large"
        )
    return json.loads(text), size


def quote(text: str) -> str:
    return json.dumps(text[:128], ensure_ascii=False)
