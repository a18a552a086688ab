"""A worker for the external steps of a workflow, with the standard library alone.

Usage: python3 worker.py QUEUE [--once] [--db PATH]

It claims a step, renews the lease while it works, and reports. Ctrl+C or SIGTERM lets it finish the
step in hand. Put your own work in `handle`.
"""

import argparse
import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

LEASE_MS = 30_000
RETRY_PAUSES = (0.05, 0.2, 0.8, 2)
UNFIT = ("invalid_params", "invalid_request", "frame_too_large")


def handle(step_input: Any) -> Any:
    """What it returns is the step's output. An exception fails the attempt, with its kind and retriable."""
    with open(step_input["path"], "rb") as file:
        return {"sha256": hashlib.sha256(file.read()).hexdigest()}


class HolonError(Exception):
    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(error["message"])
        self.kind: str = error["data"]["kind"]
        self.retriable: bool = error["data"]["retriable"]
        lasting = error["data"].get("details", {}).get("lasting", False)
        self.storage_may_recover: bool = self.kind in ("busy", "storage_failed") and not lasting


class Holon:
    def __init__(self, flags: list[str]) -> None:
        # In a session of its own, so that Ctrl+C does not end it before the last report.
        self._process = subprocess.Popen(
            ["holon", "transport", "stdio", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.call("runtime/initialize")

    def call(self, method: str, **params: Any) -> Any:
        """Repeats a call while the database is busy or away. A worker's calls are all safe to repeat."""
        for pause in RETRY_PAUSES:
            try:
                return self._call_once(method, params)
            except HolonError as error:
                if not error.retriable:
                    raise
            time.sleep(pause)
        return self._call_once(method, params)

    def _call_once(self, method: str, params: dict[str, Any]) -> Any:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self._process.stdin.write(json.dumps(request, default=str, allow_nan=False).encode() + b"\n")
        self._process.stdin.flush()
        line = self._process.stdout.readline()
        if not line:
            raise ConnectionError("Holon has ended")
        reply = json.loads(line)
        if "error" in reply:
            raise HolonError(reply["error"])
        return reply["result"]

    def close(self) -> None:
        self._process.stdin.close()
        self._process.wait()


def do_step(holon: Holon, claim: dict[str, Any]) -> None:
    def report(status: str, **result: Any) -> None:
        step = {"id": claim["workflowRunId"], "stepKey": claim["stepKey"], "claimToken": claim["claimToken"]}
        while True:
            try:
                holon.call("workflow-run/set-step-status", **step, status=status, **result)
                return
            except HolonError as error:
                # The step cannot be done again to get its result back, so a full disk is waited for.
                if not error.storage_may_recover:
                    raise
            time.sleep(0.5)

    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(handle, claim["input"])
        while wait([work], timeout=LEASE_MS / 3000).not_done:
            report("running")
    if failure := work.exception():
        own = {name: getattr(failure, name) for name in ("kind", "retriable") if hasattr(failure, name)}
        report("failed", error={"message": repr(failure), **own})
        return
    try:
        report("succeeded", output=work.result())
    except (HolonError, ValueError) as error:
        if isinstance(error, HolonError) and error.kind not in UNFIT:
            raise
        # The work is done, so an output that cannot be stored must not get it repeated.
        report("succeeded", output={"omitted": str(error)})


def main() -> None:
    parser = argparse.ArgumentParser(description="A worker for the external steps of a workflow.")
    parser.add_argument("queue")
    parser.add_argument("--once", action="store_true", help="stop after one step")
    parser.add_argument("--db", help="the database; default: HOLON_DB, else Holon's own default")
    args = parser.parse_args()

    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())

    holon = Holon(["--db", args.db] if args.db else [])
    wanted = {"workerId": f"python-{os.getpid()}", "queue": args.queue, "leaseMs": LEASE_MS, "waitMs": 1000}
    while not stopping.is_set():
        claim = holon.call("workflow-run/claim-step", **wanted)["claim"]
        if claim is None:
            continue
        try:
            do_step(holon, claim)
        except HolonError as error:
            # Its run was cancelled, or somebody else has the step now. Other steps are not affected.
            print(f"{claim['stepKey']}: {error}", file=sys.stderr)
        if args.once:
            break
    holon.close()


if __name__ == "__main__":
    main()
