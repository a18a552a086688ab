"""Records a session over stdio and follows it over TCP, with the standard library alone.

Usage: python3 session.py [COMMAND...]    where COMMAND starts Holon (default: holon)
"""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from typing import IO, Any, Iterator


class HolonError(Exception):
    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(error["message"])
        self.kind: str = error["data"]["kind"]


class Client:
    """One call at a time over a pair of byte streams, which is all that either transport needs."""

    def __init__(self, reader: IO[bytes], writer: IO[bytes], **greeting: Any) -> None:
        self._reader, self._writer, self._next_id = reader, writer, 0
        self.call("runtime/initialize", **greeting)

    def call(self, method: str, **params: Any) -> Any:
        self._next_id += 1
        request = {"jsonrpc": "2.0", "id": self._next_id, "method": method, "params": params}
        self._writer.write(json.dumps(request).encode() + b"\n")
        self._writer.flush()
        line = self._reader.readline()
        if not line:
            raise ConnectionError("Holon closed the connection")
        reply = json.loads(line)
        if "error" in reply:
            raise HolonError(reply["error"])
        return reply["result"]

    def follow(self, goal_id: str) -> Iterator[dict[str, Any]]:
        after_seq = 0
        while True:
            page = self.call("session-event/list", goalId=goal_id, afterSeq=after_seq, waitMs=30_000)
            yield from page["items"]
            after_seq = page["lastSeq"]


def record(holon: list[str], db: str) -> str:
    command = [*holon, "transport", "stdio", "--db", db]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        tool = Client(server.stdout, server.stdin, clientInfo={"name": "session.py"})
        goal = tool.call("goal/create", title="Fix the login test")
        turn = tool.call("turn/start", goalId=goal["id"], input="Why does the login test fail?")
        answer = {"role": "assistant", "text": "The cookie has expired."}
        event = {"kind": "message", "turnId": turn["id"], "payload": answer}
        tool.call("session-event/append", goalId=goal["id"], events=[event], operationId="answer-1")
        tool.call("turn/set-status", id=turn["id"], status="completed")
        tool.call("goal/set-status", id=goal["id"], status="completed")
        return goal["id"]


def watch(holon: list[str], db: str, goal_id: str) -> None:
    token = secrets.token_hex(32)
    command = [*holon, "transport", "tcp-readonly", "--db", db, "--remote-token-env", "TOKEN", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env={**os.environ, "TOKEN": token}) as listener:
        host, port = json.loads(listener.stdout.readline())["data"]["address"].rsplit(":", 1)
        with socket.create_connection((host, int(port))) as connection, connection.makefile("rwb") as stream:
            reader = Client(stream, stream, clientKind="remote", remoteAuth={"kind": "bearer", "token": token})
            for event in reader.follow(goal_id):
                print(event["seq"], event["kind"], json.dumps(event["payload"]))
                if event["kind"] == "goal-status":
                    break
            try:
                reader.call("goal/delete", id=goal_id)
            except HolonError as error:
                print("goal/delete:", error.kind)
        listener.communicate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        holon_command, database = sys.argv[1:] or ["holon"], os.path.join(folder, "holon.db")
        watch(holon_command, database, record(holon_command, database))
