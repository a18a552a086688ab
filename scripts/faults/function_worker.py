"""The Python worker that `functions.ts` kills. It has the same two functions as `function-worker.ts`."""

import asyncio
import os
import sys
import threading

import holon
from holon.workflows import Context, StepContext, run_workflows, workflow

db, ledger, *command = sys.argv[1:]


async def act(step: StepContext) -> None:
    await asyncio.sleep(0.002)
    with open(ledger, "a") as file:
        file.write(f"{step.idempotency_key}\n")
    await asyncio.sleep(0.025)


async def take_back(_: None, step: StepContext) -> None:
    await act(step)


@workflow("parcel")
async def parcel(ctx: Context, _: None) -> None:
    await ctx.step("pack", act)


@workflow("order")
async def order(ctx: Context, fails: bool) -> None:
    await ctx.step("prepare", act, idempotent=True)
    await asyncio.gather(ctx.step("charge", act, undo=take_back), ctx.child("parcel", parcel))
    await ctx.sleep("pause", 20)
    if fails:
        raise RuntimeError("Planned.")
    await ctx.step("ship", act)


async def main() -> None:
    # Its parent holds the other end, so it cannot outlive that.
    threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)), daemon=True).start()
    client = await holon.aio.spawn(db, command=command)
    print("ready", flush=True)
    await run_workflows(client, [order, parcel], concurrency=8, lease_ms=600)


asyncio.run(main())
