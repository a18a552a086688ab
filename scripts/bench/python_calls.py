"""Prints the calls per second of each way to call from Python, for each turn. Usage: python_calls.py NODE HOLON DB TURNS SECONDS"""

import asyncio
import json
import subprocess
import sys
import time
from collections.abc import Callable

import holon

*command, db, turns, seconds = sys.argv[1:]


def rate(read: Callable[[], str]) -> float:
    started, calls = time.perf_counter(), 0
    while time.perf_counter() - started < float(seconds):
        assert read() == "g"
        calls += 1
    return calls / (time.perf_counter() - started)


async def async_rate(client: holon.aio.AsyncClient) -> float:
    started, calls = time.perf_counter(), 0
    while time.perf_counter() - started < float(seconds):
        assert (await client.call("goal/read", {"id": "g"}))["id"] == "g"
        calls += 1
    return calls / (time.perf_counter() - started)


async def main() -> None:
    pipe = subprocess.PIPE
    with (
        holon.spawn(db, command=command) as client,
        subprocess.Popen([*command, "transport", "stdio", "--db", db], stdin=pipe, stdout=pipe) as child,
    ):
        client.call("goal/create", {"id": "g", "title": "A goal"})

        def bare(method: str = "goal/read") -> str:
            assert child.stdin and child.stdout
            child.stdin.write(
                json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": {"id": "g"}}).encode() + b"\n"
            )
            child.stdin.flush()
            return str(json.loads(child.stdout.readline())["result"].get("id"))

        bare("runtime/initialize")
        async with holon.aio.spawn(db, command=command) as awaited:
            for _ in range(int(turns)):
                blocking = rate(lambda: client.call("goal/read", {"id": "g"})["id"])
                print(json.dumps({"bare": rate(bare), "blocking": blocking, "asyncio": await async_rate(awaited)}))


asyncio.run(main())
