"""Against the built `holon`, from the repository's root."""

import asyncio
import gc
import os
import sys
import tempfile
import unittest
import warnings
from pathlib import Path

import holon
from holon.workflows import NonRetriableError, WorkflowError, WorkflowName, run_workflows, start_workflow, workflow

HOLON = ["node", "cli/dist/holon.cjs"]


def fail(*_):
    raise KeyError("missing")


class Workflows(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        asyncio.get_running_loop().set_debug(False)
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.db, self.env = self.folder / "holon.db", {**os.environ, "HOME": folder.name}
        self.client = await holon.aio.spawn(self.db, command=HOLON, env=self.env)
        self.addAsyncCleanup(self.client.close)

    def serve(self, *workflows, **options):
        stop = asyncio.Event()
        working = asyncio.create_task(run_workflows(self.client, workflows, stop=stop, **options))

        async def end():
            stop.set()
            await working

        self.addAsyncCleanup(end)
        return end

    async def until(self, id, holds):
        for _ in range(2000):
            if holds(run := await self.client.call("workflow-run/read", {"id": id})):
                return run
            await asyncio.sleep(0.01)
        self.fail(run)

    async def test_steps_are_numbered_as_they_are_called_and_a_body_cannot_end_the_worker(self):
        @workflow("many")
        async def many(ctx, _):
            steps = [ctx.step("pay", lambda step: step.idempotency_key) for _ in range(3)]
            keys = [await step for step in reversed(steps)]
            ends = [ctx.step("end", body) for body in (lambda: next(iter(())), lambda: sys.exit(2))]
            return keys, [error.kind for error in await asyncio.gather(*ends, return_exceptions=True)]

        self.serve(many)
        run = await start_workflow(self.client, many, id="r")
        self.assertEqual(await run.result(), [["r/pay#3", "r/pay#2", "r/pay"], ["step-failed"] * 2])

    async def test_a_task_that_is_left_behind_fails_the_run(self):
        async def notify(ctx):
            await ctx.step("mail", fail)

        @workflow("forgets")
        async def forgets(ctx, _):
            return bool(asyncio.create_task(notify(ctx)))

        self.serve(forgets)
        with self.assertRaisesRegex(WorkflowError, '"mail" was never awaited'):
            await (await start_workflow(self.client, forgets)).result()

    async def test_a_new_worker_sees_the_same_winner_values_and_errors(self):
        seen, effects = [], []

        async def after(seconds):
            effects.append(await asyncio.sleep(seconds, seconds))
            return seconds

        @workflow("race", version="1", input=int)
        async def race(ctx, number):
            rivals = [asyncio.create_task(ctx.step("rival", lambda s=s: after(s))) for s in (0.3, 0.0)]
            (winner,), _ = await asyncio.wait(rivals, return_when=asyncio.FIRST_COMPLETED)
            both = await asyncio.gather(*rivals)
            try:
                await ctx.step("flaky", fail, max_attempts=2, backoff_ms=1)
            except WorkflowError as error:
                caught = [error.name, error.kind, error.step_key]
            key = await ctx.step("key", lambda step: (step.idempotency_key, ctx.uuid())[0], idempotent=True)
            seen.append([number, winner.result(), both, caught, key, ctx.now(), ctx.random(), ctx.uuid()])
            try:
                return await ctx.gate("go", prompt="Go?")
            finally:
                await ctx.step("tidy", lambda: effects.append("tidy"))

        end = self.serve(race)
        run = await start_workflow(self.client, race, "7", id="r")
        await self.until("r", lambda run: run["needsPerson"])
        await end()
        gc.collect()
        await self.client.call(
            "workflow-run/complete-human-gate", {"id": "r", "stepKey": "go", "decision": "approve", "output": "yes"}
        )
        self.serve(race)
        self.assertEqual(await run.result(), "yes")
        self.assertEqual(seen[0][:5], [7, 0, [0.3, 0], ["KeyError", "step-failed", "flaky"], "r/key"])
        self.assertEqual((seen[1], effects), (seen[0], [0.0, 0.3, "tidy"]))

    async def test_waits_need_no_replay_and_a_step_outlasts_its_lease(self):
        executions = []

        @workflow("loop")
        async def loop(ctx, depth):
            executions.append(depth)
            await ctx.sleep("nap", 5)
            if depth == 0:
                return (
                    await ctx.capability("look", "fs/read", {"path": "LICENSE"}),
                    await ctx.step("slow", lambda: asyncio.sleep(1.2, 1)),
                )[1]
            return sum(await asyncio.gather(*(ctx.child("half", loop, depth - 1) for _ in range(2))))

        self.serve(loop, concurrency=2, lease_ms=900)
        self.assertEqual(await (await start_workflow(self.client, loop, 1)).result(), 2)
        self.assertEqual(executions, [1, 0, 0])

    async def test_a_cancel_stops_the_step_and_undoes_the_others_in_reverse(self):
        log = []

        @workflow("trip")
        async def trip(ctx, _):
            await ctx.step("flight", lambda: "F", undo=lambda booking: log.append(booking))
            await ctx.step("hotel", lambda: "H", undo=lambda booking, step: log.append(booking + str(step.attempt)))
            await ctx.step(
                "pay", lambda step: log.append(step.stopped.wait(20)), requires_approval=True, input={"sum": 5}
            )

        self.serve(trip)
        run = await start_workflow(self.client, trip)
        asking = await self.until(run.id, lambda run: run["needsPerson"])
        await self.client.call(
            "execution-approval/decide", {"id": asking["steps"][2]["approvalId"], "decision": "approve"}
        )
        await self.until(run.id, lambda run: run["steps"][2]["status"] == "running")
        await self.client.call("workflow-run/cancel", {"id": run.id})
        await self.until(run.id, lambda run: run["undo"] == "done" and len(log) == 3)
        self.assertEqual([entry for entry in log if entry is not True], ["H1", "F"])

    async def test_each_mistake_names_the_step(self):
        async def forgets(ctx):
            ctx.step("culprit", fail)

        mistakes = {
            "value-not-json": lambda ctx: ctx.step("culprit", lambda: {1}, max_attempts=3),
            "value-too-large": lambda ctx: ctx.step("culprit", lambda: "x" * 3_000_000),
            "nested-step": lambda ctx: ctx.step("outer", lambda: ctx.step("culprit", fail)),
            "step-not-awaited": forgets,
            "invalid-step": lambda ctx: ctx.step("culprit", 5),
            "value-refused": lambda ctx: ctx.wait_for_event("culprit", timeout_ms=-1),
            "timed-out": lambda ctx: ctx.step("culprit", lambda: asyncio.sleep(20), timeout_ms=10),
            "not-a-step": lambda ctx: asyncio.sleep(1),
        }

        @workflow("wrong", input=lambda kind: mistakes[kind])
        async def wrong(ctx, mistake):
            await mistake(ctx)

        self.serve(wrong)
        with self.assertRaises(NonRetriableError):
            await start_workflow(self.client, wrong, "unknown")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            for kind in [*mistakes, "invalid-input"]:
                with self.assertRaises(WorkflowError) as caught:
                    await (await start_workflow(self.client, WorkflowName("wrong"), kind)).result()
                self.assertEqual(caught.exception.kind, kind)
                self.assertRegex(caught.exception.message, '"culprit"|ctx.sleep|workflow "wrong"')

    async def test_changed_code_pauses_the_run(self):
        end = self.serve(workflow("w")(lambda ctx, _: ctx.wait_for_event("a")))
        run = await start_workflow(self.client, WorkflowName("w"))
        await self.until(run.id, lambda run: run["status"] == "waiting")
        await end()
        await self.client.call("workflow-run/deliver-wait-event", {"id": run.id, "event": {"type": "any"}})
        self.serve(workflow("w")(lambda ctx, _: ctx.step("a", self.fail)))
        paused = await self.until(run.id, lambda run: run["status"] == "paused")
        self.assertEqual((paused["error"]["kind"], paused["error"]["stepKey"]), ("code-changed", "a"))

    async def test_each_language_starts_a_child_in_the_other(self):
        module = self.folder / "middle.mjs"
        module.write_text(
            "export const middle = { name: 'middle', run: (ctx, n) => ctx.child('leaf', { name: 'leaf' }, n + 1) };"
        )
        serving = await asyncio.create_subprocess_exec(
            *HOLON, "workflow", "serve", module, "--db", self.db, env=self.env, stderr=asyncio.subprocess.DEVNULL
        )
        try:
            top = workflow("top")(lambda ctx, n: ctx.child("middle", WorkflowName("middle"), n + 1))
            self.serve(top, workflow("leaf")(lambda ctx, n: ctx.step("add", lambda: n + 1)))
            self.assertEqual(await asyncio.wait_for((await start_workflow(self.client, top, 0)).result(), 30), 3)
        finally:
            serving.terminate()
            self.assertEqual(await serving.wait(), 0)
