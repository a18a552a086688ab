"""One execution of a workflow's function: the steps that it comes to, and the order in which it gets their results."""

from __future__ import annotations

import asyncio
import copy
import heapq
import time
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass
from typing import Any

from ..types import FunctionClaim, FunctionStep
from ._attempt import Code, enclosing_step
from ._context import Context, Workflow
from ._errors import NonRetriableError, WorkflowError, blamed_step, failure_of, quote, storable
from ._loop import FunctionLoop

MAX_STEPS = 100_000
UNDO_SUFFIX = "#undo"
WITH_EFFECT = ("code", "capability", "child")
# A long replay lets the other runs have a turn this often.
SLICE_SECONDS = 0.01


@dataclass(eq=False)
class Step:
    report: dict[str, Any]
    input_bytes: int
    code: Code | None
    result: asyncio.Future[Any]
    state: FunctionStep | None = None
    """As it was last heard of."""
    attempt: int = 0
    """The latest that this worker has begun."""


class Replay:
    def __init__(self, workflow: Workflow, claim: FunctionClaim) -> None:
        self.run_id, self.seed, self.time = claim["workflowRunId"], claim["seed"], claim["startedAt"]
        self.revision = 0
        self.ending: dict[str, Any] | None = None
        self.open: dict[str, Step] = {}
        self.changed: dict[Step, None] = {}
        """The open steps that are new, or have changed, since the worker last looked."""
        self.keys: set[str] = set()
        self._ahead: dict[str, FunctionStep] = {}
        self._due: list[tuple[int, Step]] = []
        self._repeats: dict[str, int] = {}
        self._unawaited: dict[str, None] = {}
        self._just_asked: list[str] = []
        """The steps with an effect that have been awaited since the function last got a result."""
        self._is_finding_undos = claim["undoing"]
        self._owed: list[FunctionStep] = []
        self._undoable: dict[str, Step] = {}
        self._loop = FunctionLoop()  # type: ignore[abstract]
        # Kept, since a task that nothing refers to is collected.
        self._tasks = [self._loop.create_task(self._run(workflow, claim["input"]))]

    def learn(self, states: Iterable[FunctionStep], revision: int) -> None:
        """Two calls may be in flight, so a change can come twice, or after a later one."""
        for state in states:
            if state["revision"] <= self.revision:
                continue
            if step := self.open.get(state["key"]):
                self._update(step, state)
            else:
                self._ahead[state["key"]] = state
            if self._is_finding_undos and state["undo"] and state["status"] == "succeeded":
                self._owed.append(copy.deepcopy(state))
        self.revision = max(self.revision, revision)

    async def play(self) -> None:
        """Gives the function the results that it waits for, one at a time, in the order in which they first came."""
        outer = asyncio.get_running_loop()
        while True:
            played = outer.create_future()
            outer.call_soon(self._play_slice, played)
            await played
            if self._due and self.ending is None:
                continue
            if not self._is_finding_undos:
                return
            self._begin_undo()

    def _play_slice(self, played: asyncio.Future[None]) -> None:
        try:
            self._loop.run_until_quiet()
            pause_at = time.monotonic() + SLICE_SECONDS
            while self._due and self.ending is None and time.monotonic() < pause_at:
                self._settle(heapq.heappop(self._due)[1])
                self._loop.run_until_quiet()
        finally:
            if not played.done():
                played.set_result(None)

    def _settle(self, step: Step) -> None:
        assert step.state is not None
        self.time = max(self.time, step.state["endedAt"] or "")
        self._just_asked.clear()
        if step.result.done():
            return
        if error := step.state["status"] == "failed" and step.state["error"]:
            step.result.set_exception(WorkflowError({**error, "stepKey": step.state["key"]}))
        else:
            step.result.set_result(step.state["output"])

    def is_in_step(self) -> bool:
        return (enclosing_step.get() or (None,))[0] is self

    def ask(self, name: str, report: dict[str, Any], code: Code | None = None) -> Coroutine[Any, Any, Any]:
        if (outer := enclosing_step.get()) and outer[0] is self:
            fix = "Call it from the workflow's function itself, or make the outer step a child."
            raise NonRetriableError(
                f"The step {quote(name)} is called inside the step {quote(outer[1])}. {fix}", kind="nested-step"
            )
        if asyncio._get_running_loop() is not self._loop:
            # The function was dropped while it waited, and Python is running its `finally` blocks.
            raise GeneratorExit
        if not isinstance(name, str) or (code and not (callable(code.body) and callable(code.undo or code.body))):
            fix = 'Write ctx.step("name", function), without calling the function.'
            raise NonRetriableError(
                f"The step {quote(str(name))} needs a name and a function. {fix}", kind="invalid-step"
            )
        # Numbered now, since asyncio.wait and as_completed await what they are given in no fixed order.
        key = self._key_for(name)
        if len(key) + len(UNDO_SUFFIX) * bool(code and code.undo) > 512:
            raise NonRetriableError(
                f"The name of the step {quote(key)} is too long. Keep it under 500 characters.", kind="invalid-step"
            )
        input, size = storable(report.get("input"), f"The input of the step {quote(key)}")
        given = {name: value for name, value in {**report, "key": key, "input": input}.items() if value is not None}
        self._unawaited[key] = None
        return self._await(Step(given, size, code, self._loop.create_future()))

    async def _await(self, step: Step) -> Any:
        del self._unawaited[step.report["key"]]
        if step.report["kind"] in WITH_EFFECT:
            self._just_asked.append(step.report["key"])
        return await self._open(step)

    def end(self, ending: dict[str, Any]) -> None:
        """The first ending stands."""
        self.ending = self.ending or ending

    async def _run(self, workflow: Workflow, input: Any) -> None:
        try:
            result = await workflow.run(Context(self), checked_input(workflow, input))
            # A task that was made just before the return gets to its first step.
            await asyncio.sleep(0)
            for name in (*self._unawaited, *self._just_asked):
                raise NonRetriableError(
                    f"The step {quote(name)} was never awaited. Await it before the function returns.",
                    kind="step-not-awaited",
                )
            self.end(
                {
                    "status": "succeeded",
                    "output": storable(result, f"The result of the workflow {quote(workflow.name)}")[0],
                }
            )
        except (Exception, asyncio.CancelledError) as raised:
            blamed = {"stepKey": key} if (key := blamed_step(raised)) else {}
            self.end({"status": "failed", "error": {**failure_of(raised, "function-failed"), **blamed}})

    def _key_for(self, name: str) -> str:
        """A name that is taken, or that could be an undo's, gets the next free number."""
        if len(self.keys) >= MAX_STEPS:
            fix = "Do the rest in a child, or in a new run."
            raise NonRetriableError(
                f"The step {quote(name)} is one too many: a run has up to {MAX_STEPS}. {fix}", kind="too-many-steps"
            )
        key = name = name.encode(errors="replace").decode()
        while key in self.keys or key.endswith(UNDO_SUFFIX):
            self._repeats[name] = self._repeats.get(name, 1) + 1
            key = f"{name}#{self._repeats[name]}"
        self.keys.add(key)
        return key

    def _open(self, step: Step) -> asyncio.Future[Any]:
        key, kind = step.report["key"], step.report["kind"]
        stored = self._ahead.pop(key, None)
        self.open[key] = step
        if stored is None:
            self.changed[step] = None
        elif stored["kind"] != kind:
            fix = "Resume the run on a worker with the old code, and give the new code another version."
            message = f"The step {quote(key)} was stored as {stored['kind']}, and the code now has it as {kind}. {fix}"
            self.end({"status": "paused", "error": {"kind": "code-changed", "message": message, "stepKey": key}})
        else:
            if self._is_finding_undos and stored["undo"]:
                self._undoable[key] = step
            self._update(step, stored)
        return step.result

    def _update(self, step: Step, state: FunctionStep) -> None:
        step.state = state
        if state["status"] in ("succeeded", "failed", "skipped"):
            del self.open[state["key"]]
            self.changed.pop(step, None)
            heapq.heappush(self._due, (state["revision"], step))
        else:
            self.changed[step] = None

    def _begin_undo(self) -> None:
        """From here on the function is left where it is, and the undos take its place."""
        self._is_finding_undos, self.ending = False, None
        self.open, self.changed, self._due = {}, {}, []
        self._tasks.append(self._loop.create_task(self._undo_all()))

    async def _undo_all(self) -> None:
        try:
            for state in reversed(self._owed):
                await self._open(self._undo_of(state))
            self.end({"status": "succeeded"})
        except WorkflowError as raised:
            self.end({"status": "failed", "error": failure_of(raised, "undo-failed")})

    def _undo_of(self, state: FunctionStep) -> Step:
        def missing(_: Any) -> None:
            message = f"The code no longer comes to the step {quote(state['key'])} with an undo. Undo it by hand."
            raise NonRetriableError(message, kind="code-changed")

        step = self._undoable.get(state["key"])
        code = (step and step.code) or Code(missing)
        retry = {"retry": step.report["retry"]} if step and "retry" in step.report else {}
        report = {"key": state["key"] + UNDO_SUFFIX, "kind": "code", **retry}
        return Step(
            report,
            0,
            Code(code.undo or missing, code.timeout_ms, undone=(state["output"],)),
            self._loop.create_future(),
        )


def checked_input(workflow: Workflow, input: Any) -> Any:
    try:
        return input if workflow.input is None else workflow.input(input)
    except Exception as why:
        message = f"The input does not fit the workflow {quote(workflow.name)}: {why}. Start it with one that does."
        raise NonRetriableError(message, kind="invalid-input") from why
