"""A workflow in Python: it books a flight and a hotel together, and gives both back when the payment fails."""

import asyncio

import holon
from holon.workflows import Context, NonRetriableError, WorkflowError, run_workflows, start_workflow, workflow

bookings: set[str] = set()


def book(what: str) -> str:
    bookings.add(what)
    return what


def pay() -> None:
    raise NonRetriableError("The card was declined.", kind="declined")


@workflow("trip", version="1")
async def trip(ctx: Context, city: str) -> None:
    await asyncio.gather(
        ctx.step("flight", lambda: book(f"flight to {city}"), undo=bookings.remove),
        ctx.step("hotel", lambda: book(f"hotel in {city}"), undo=bookings.remove),
    )
    await ctx.step("pay", pay, max_attempts=3)


async def main() -> None:
    async with holon.aio.spawn(db="state/holon.db") as client:
        stop = asyncio.Event()
        working = asyncio.create_task(run_workflows(client, [trip], stop=stop))
        run = await start_workflow(client, trip, "Lisbon")
        try:
            await run.result()
        except WorkflowError as error:
            print(error.step_key, error.kind)
        while (await client.call("workflow-run/read", {"id": run.id}))["undo"] == "pending":
            await asyncio.sleep(0.05)
        print("Still booked:", len(bookings))
        stop.set()
        await working


asyncio.run(main())
