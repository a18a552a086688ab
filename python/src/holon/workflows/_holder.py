from __future__ import annotations

import asyncio
import time
from collections import deque
from typing import Any

from .._errors import HolonError
from .._worker import OF_ONE_STEP, UNFIT
from ..types import AsyncClient, FunctionClaim
from ._attempt import Code, StepContext, attempt_step
from ._calls import waiting_call, when_stored
from ._errors import quote
from ._replay import Replay, Step

# A run that is held for longer gets a call of its own that renews its lease and listens for news.
LISTEN_AFTER_SECONDS = 0.05
# Every accepted call leaves more than this share of the lease.
SAFE_SHARE = 3 / 4
MAX_REPORTS, MAX_REPORT_BYTES = 100, 2 * 1024 * 1024

Moment = tuple[float, float]


def moment() -> Moment:
    """Both clocks, since one can be set back and the other stands still while the machine sleeps."""
    return time.monotonic(), time.time()


class Holder:
    """Carries one claimed run forward until it ends, waits or is lost: it reports the function's steps, and runs those that it may."""

    def __init__(
        self,
        client: AsyncClient,
        lease_ms: int,
        stopping: asyncio.Event,
        claim: FunctionClaim,
        replay: Replay,
        claimed_at: Moment,
    ) -> None:
        self.woken = asyncio.Event()
        self._client, self._lease_ms, self._stopping = client, lease_ms, stopping
        self._claim, self._replay, self._confirmed_at = claim, replay, claimed_at
        self._attempts: set[asyncio.Task[None]] = set()
        self._unsent: deque[tuple[dict[str, Any], int]] = deque()
        self._ready_capabilities: list[Step] = []
        self._executing: asyncio.Task[None] | None = None
        self._is_behind = replay.revision < claim["revision"]
        self._is_recovering = claim["recovering"]
        self._must_ask, self._may_start = False, True
        self._failure: HolonError | None = None

    async def hold(self) -> bool:
        """Returns whether the run now waits, so that its replay can go on later from where it is."""
        listening = asyncio.create_task(self._listen())
        try:
            return await self._drive() == "waiting"
        except HolonError as error:
            if error.kind not in OF_ONE_STEP:
                raise
            return False
        finally:
            for task in (listening, *self._attempts):
                task.cancel()
            if self._executing:
                await self._executing

    async def _drive(self) -> str:
        while True:
            while self._is_behind:
                await self._advance({})
            self.woken.clear()
            await self._replay.play()
            if self._failure:
                raise self._failure
            if self._is_behind:
                continue
            self._act()
            steps = self._take_reports()
            release = self._release(steps)
            if not (steps or self._unsent or release or self._must_ask):
                await self.woken.wait()
            elif not await self._report({"steps": steps, **release}):
                return str(release["status"])

    @property
    def _is_winding_down(self) -> bool:
        return not self._may_start or self._stopping.is_set() or self._replay.ending is not None

    def _act(self) -> None:
        changed = self._replay.changed
        # A retry has to know which steps were open together.
        reports_starts = self._is_recovering or len(self._replay.open) > 1
        for step in list(changed):
            report, state = step.report, step.state
            # One whose start is on disk is run in any case, or it would count as cut off.
            is_started = state is not None and state["status"] == "running" and state["attempts"] > step.attempt
            needs_no_start = report.get("idempotent") and not (
                state or reports_starts or report.get("requiresApproval")
            )
            if not is_started and self._is_winding_down:
                continue
            if step.code and (is_started or needs_no_start):
                # A worker that was frozen may have been replaced without having heard of it.
                age = max(now - then for now, then in zip(moment(), self._confirmed_at, strict=True))
                if age * 1000 >= self._lease_ms * SAFE_SHARE:
                    self._must_ask = True
                    return
                step.attempt = state["attempts"] if state else 1
                self._attempts.add(asyncio.create_task(self._run(step, step.code)))
            elif state and state["status"] == "ready" and report["kind"] == "capability":
                self._ready_capabilities.append(step)
            elif not state or state["status"] == "ready":
                self._unsent.append((report, step.input_bytes))
            del changed[step]
        self._ready_capabilities = [
            one for one in self._ready_capabilities if one.state and one.state["status"] == "ready"
        ]
        if self._ready_capabilities and not self._is_winding_down:
            self._executing = self._executing or asyncio.create_task(self._execute())

    async def _run(self, step: Step, code: Code) -> None:
        report = {name: value for name, value in step.report.items() if name != "input"}
        earlier_key = self._claim.get("earlierKeys", {}).get(report["key"])
        context = StepContext(earlier_key or self._claim["keyPrefix"] + report["key"], step.attempt)
        outcome, size = await attempt_step(self._replay, report["key"], code, context)
        self._attempts.discard(asyncio.current_task())
        self._unsent.append(({**report, "outcome": outcome}, size))
        self._is_recovering = False
        self.woken.set()

    async def _execute(self) -> None:
        """Holon runs capabilities itself, under the policy, in the process that this worker talks to."""
        try:
            params = {"id": self._claim["workflowRunId"], "leaseMs": self._lease_ms}
            await when_stored(self._client, "workflow-run/execute-ready", params)
        except HolonError as error:
            self._failure = self._failure or error
        self._executing, self._is_behind = None, True
        self.woken.set()

    def _take_reports(self) -> list[dict[str, Any]]:
        steps: list[dict[str, Any]] = []
        room = MAX_REPORT_BYTES
        while self._unsent and len(steps) < MAX_REPORTS and (not steps or self._unsent[0][1] <= room):
            report, size = self._unsent.popleft()
            if "outcome" in report or not self._is_winding_down:
                steps.append(report)
                room -= size
            elif step := self._replay.open.get(report["key"]):
                # It is not opened or started after all, unless the run is resumed while it is still held.
                self._replay.changed[step] = None
        return steps

    def _release(self, steps: list[dict[str, Any]]) -> dict[str, Any]:
        """Nothing, while a step runs or is about to."""
        starts = any(step["kind"] == "code" and "outcome" not in step for step in steps)
        if starts or self._must_ask or self._executing or self._attempts or self._unsent:
            return {}
        if self._replay.ending:
            return self._replay.ending
        if self._is_winding_down:
            return {} if steps else {"status": "ready"}
        return {"status": "waiting"}

    async def _report(self, advance: dict[str, Any]) -> bool:
        """Returns whether the run is still held. One value that Holon refuses must not lose the results that were sent with it."""
        try:
            return await self._advance(advance)
        except HolonError as error:
            if error.kind not in UNFIT:
                raise
            refusal = f"could not be stored. {error.message} {error.fix or ''}"
        steps = advance["steps"]
        if not steps:
            failure = {"kind": "value-refused", "message": f"The function’s result {refusal}"}
            return await self._advance({"status": "failed", "error": failure})
        if len(steps) > 1 or "status" in advance:
            for step in steps:
                await self._report({"steps": [step]})
            return True
        (only,) = steps
        failure = {"kind": "value-refused", "message": f"The step {quote(only['key'])} {refusal}"}
        if "outcome" in only:
            outcome = {"attempt": only["outcome"]["attempt"], "error": {**failure, "retriable": False}}
            return await self._advance({"steps": [{**only, "outcome": outcome}]})
        self._replay.end({"status": "failed", "error": failure})
        return True

    async def _advance(self, advance: dict[str, Any], wait_ms: int | None = None) -> bool:
        claim, method, sent_at = self._claim, "function-run/advance", moment()
        params = {
            "id": claim["workflowRunId"],
            "claimToken": claim["claimToken"],
            "after": self._replay.revision,
            **advance,
        }
        if wait_ms is None:
            result = await when_stored(self._client, method, params)
            self._is_behind = self._must_ask = False
        else:
            result = await waiting_call(self._client, method, params, wait_ms)
        self._replay.learn(result["steps"], result["revision"])
        self._is_behind |= result["hasMore"]
        self._may_start = result["mayStart"]
        self._confirmed_at = max(self._confirmed_at, sent_at)
        return bool(result["holds"])

    async def _listen(self) -> None:
        wait_ms = max(1, min(self._lease_ms // 3, 60_000))
        try:
            while True:
                await asyncio.sleep(min(LISTEN_AFTER_SECONDS, wait_ms / 1000))
                await self._advance({}, wait_ms)
                self.woken.set()
        except HolonError as error:
            self._failure = self._failure or error
            self.woken.set()
