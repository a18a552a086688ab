"""A worker for the external steps of a workflow.

Usage: python3 worker.py QUEUE [--once] [--db PATH]

Ctrl+C or SIGTERM lets it finish the step in hand. Put your own work in `handle`.
"""

import argparse
import hashlib
import signal
import sys
import threading
from pathlib import Path
from typing import Any

# The package is beside these examples, so they run without installing it.
sys.path.append(str(Path(__file__).resolve().parents[1] / "python/src"))
import holon
from holon.types import Claim


def handle(step_input: Any) -> Any:
    """What it returns is the step's output. An exception fails the attempt, with its kind and retriable."""
    return {"sha256": hashlib.sha256(Path(step_input["path"]).read_bytes()).hexdigest()}


def main() -> None:
    parser = argparse.ArgumentParser(description="A worker for the external steps of a workflow.")
    parser.add_argument("queue")
    parser.add_argument("--once", action="store_true", help="stop after one step")
    parser.add_argument("--db", help="the database; default: HOLON_DB, else Holon's own default")
    args = parser.parse_args()

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    def do_step(claim: Claim, lost: threading.Event) -> Any:
        if args.once:
            stop.set()
        return handle(claim["input"])

    with holon.spawn(args.db) as client:
        holon.run_worker(client, do_step, queue=args.queue, stop=stop)


if __name__ == "__main__":
    main()
