"""Records a session over stdio and follows it over TCP.

Usage: python3 session.py [COMMAND...]    where COMMAND starts Holon (default: holon)
"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

# The package is beside these examples, so they run without installing it.
sys.path.append(str(Path(__file__).resolve().parents[1] / "python/src"))
import holon


def record(command: list[str], db: str) -> str:
    with holon.spawn(db, command=command) as tool:
        goal = tool.call("goal/create", {"title": "Fix the login test"})
        turn = tool.call("turn/start", {"goalId": goal["id"], "input": "Why does the login test fail?"})
        answer = {"role": "assistant", "text": "The cookie has expired."}
        tool.call(
            "session-event/append",
            {
                "goalId": goal["id"],
                "events": [{"kind": "message", "turnId": turn["id"], "payload": answer}],
                "operationId": "answer-1",
            },
        )
        tool.call("turn/set-status", {"id": turn["id"], "status": "completed"})
        tool.call("goal/set-status", {"id": goal["id"], "status": "completed"})
        return goal["id"]


def watch(command: list[str], db: str, goal_id: str) -> None:
    token = secrets.token_hex(32)
    listen = [*command, "transport", "tcp-readonly", "--db", db, "--remote-token-env", "TOKEN", "--json"]
    with subprocess.Popen(listen, stdout=subprocess.PIPE, env={**os.environ, "TOKEN": token}) as listener:
        assert listener.stdout
        address = json.loads(listener.stdout.readline())["data"]["address"]
        with holon.connect(f"tcp://{address}", token=token) as reader:
            for event in reader.follow("session-event/list", {"goalId": goal_id}):
                print(event["seq"], event["kind"], json.dumps(event["payload"]))
                if event["kind"] == "goal-status":
                    break
            try:
                reader.call("goal/delete", {"id": goal_id})
            except holon.HolonError as error:
                print("goal/delete:", error.kind)
        listener.communicate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        holon_command, database = sys.argv[1:] or ["holon"], os.path.join(folder, "holon.db")
        watch(holon_command, database, record(holon_command, database))
