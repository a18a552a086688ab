from __future__ import annotations

import inspect
import os
import threading
import time
from collections.abc import Callable
from typing import Any

from ._errors import HolonError, not_blocking
from ._session import log
from .types import Claim, Client

# A claim is never cancelled, since its step might have been given out by then. So this is how long a stop can take.
CLAIM_WAIT_MS = 1000
RETRY_SECONDS = 0.5
UNFIT = ("invalid_params", "invalid_request", "frame_too_large")
# Any other error would meet the next step too, and ends the worker.
OF_ONE_STEP = (*UNFIT, "stale_claim", "not_found", "invalid_state")

Handler = Callable[[Claim, threading.Event], Any]


def run_worker(
    client: Client,
    handler: Handler,
    *,
    queue: str | None = None,
    worker_id: str | None = None,
    concurrency: int = 1,
    lease_ms: int = 30_000,
    stop: threading.Event | None = None,
) -> None:
    """Claims external steps, keeps their leases and reports on them, until `stop` is set or Ctrl+C comes.

    `handler(claim, lost)` does a step, on a thread of its own. What it returns is the step's output, and what it raises fails the
    attempt. `lost` is set when a renewal finds that the step is no longer this worker's. The steps in hand are finished first.
    """
    if inspect.iscoroutinefunction(handler):
        raise not_blocking()
    if not 1 <= concurrency <= 256:
        raise HolonError("invalid_params", "concurrency must be from 1 to 256.", fix="Start more processes for more.")
    wanted = {
        "workerId": worker_id or f"python-{os.getpid()}",
        "queue": queue,
        "leaseMs": lease_ms,
        "waitMs": CLAIM_WAIT_MS,
    }
    worker = _Worker(client, handler, wanted, stop or threading.Event())
    ends = [threading.Event() for _ in range(concurrency)]
    for end in ends:
        threading.Thread(target=worker.work, args=(end,), name="holon-worker", daemon=True).start()
    try:
        for end in ends:
            end.wait()
    finally:
        worker.ending.set()
        for end in ends:
            end.wait()
    if worker.failure is not None:
        raise worker.failure


class _Worker:
    def __init__(self, client: Client, handler: Handler, wanted: dict[str, Any], stop: threading.Event) -> None:
        self.ending = threading.Event()
        self.failure: BaseException | None = None
        self._client, self._handler, self._wanted, self._stop = client, handler, wanted, stop

    @property
    def _is_stopping(self) -> bool:
        return self._stop.is_set() or self.ending.is_set()

    def work(self, end: threading.Event) -> None:
        try:
            while not self._is_stopping:
                if claim := self._until_stored("workflow-run/claim-step", self._wanted)["claim"]:
                    self._report(claim, self._attempt(claim))
        except BaseException as failure:
            self.failure = self.failure or failure
            self.ending.set()
        finally:
            end.set()

    def _attempt(self, claim: Claim) -> dict[str, Any]:
        done, lost = threading.Event(), threading.Event()
        threading.Thread(target=self._renew, args=(claim, done, lost), daemon=True).start()
        try:
            if inspect.isawaitable(output := self._handler(claim, lost)):
                raise not_blocking()
            return {"status": "succeeded", "output": output}
        except Exception as failure:
            error: dict[str, Any] = {"message": f"{type(failure).__name__}: {failure}"[:1000]}
            if isinstance(kind := getattr(failure, "kind", None), str):
                error["kind"] = kind
            if getattr(failure, "retriable", None) is False:
                error["retriable"] = False
            return {"status": "failed", "error": error}
        finally:
            done.set()

    def _renew(self, claim: Claim, done: threading.Event, lost: threading.Event) -> None:
        while not done.wait(self._wanted["leaseMs"] / 3000):
            try:
                self._client.request("workflow-run/set-step-status", {**_step_of(claim), "status": "running"})
            except HolonError as error:
                if error.kind in OF_ONE_STEP:
                    return lost.set()

    def _report(self, claim: Claim, report: dict[str, Any], is_last_try: bool = False) -> None:
        try:
            self._until_stored("workflow-run/set-step-status", {**_step_of(claim), **report})
        except HolonError as error:
            if error.kind not in OF_ONE_STEP:
                raise
            log.warning("The result of %s was refused. %s", claim["stepKey"], error.message)
            if error.kind in UNFIT and not is_last_try:
                # The step has done its work, and reporting nothing at all would get it repeated.
                short = (
                    {"output": {"omitted": error.message}}
                    if "output" in report
                    else {"error": {"message": error.message}}
                )
                self._report(claim, {**report, **short}, is_last_try=True)

    def _until_stored(self, method: str, params: dict[str, Any]) -> Any:
        """A step cannot be done again to get its result back, so a database that is locked, full or away is waited for."""
        while True:
            try:
                return self._client.request(method, params)
            except HolonError as error:
                if not may_pass(error, self._client.has_ended):
                    raise
                if self._is_stopping and method == "workflow-run/claim-step":
                    return {"claim": None}
            time.sleep(RETRY_SECONDS)


def may_pass(error: HolonError, has_ended: bool) -> bool:
    is_away = error.kind == "connection_lost" and not has_ended
    return error.kind == "busy" or is_away or (error.kind == "storage_failed" and not error.details.get("lasting"))


def _step_of(claim: Claim) -> dict[str, Any]:
    return {"id": claim["workflowRunId"], "stepKey": claim["stepKey"], "claimToken": claim["claimToken"]}
