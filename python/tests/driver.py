"""The driver for `holon conformance --client`. Usage: driver.py blocking|asyncio URL"""

import asyncio
import json
import os
import sys
import threading

from holon import HolonError
from holon.rpc import AsyncBaseClient, BaseClient

printing = threading.Lock()


def say(line):
    with printing:
        print(json.dumps(line), flush=True)


def described(error):
    return {"kind": error.kind, "code": error.code, "retriable": error.retriable, "details": error.details}


def timeout_of(command):
    return command["timeoutMs"] / 1000 if "timeoutMs" in command else None


def handlers_of(client):
    return {
        "driver/note": lambda params: say({"note": params}),
        "driver/relay": lambda params: client().request("goal/read", params),
    }


def drive_blocking(url, token):
    client = BaseClient.connect(url, token=token, handlers=handlers_of(lambda: client))

    def perform(command):
        line = {"id": command["id"]}
        try:
            if "call" in command:
                line["result"] = client.request(command["call"], command.get("params"), timeout=timeout_of(command))
            else:
                stream, line["items"] = client.request_stream(command["stream"], command.get("params")), []
                for item in stream:
                    line["items"].append(item)
                    if len(line["items"]) == command.get("take"):
                        break
                else:
                    line["result"] = stream.result()
        except HolonError as error:
            line["error"] = described(error)
        say(line)

    for text in sys.stdin.buffer:
        threading.Thread(target=perform, args=(json.loads(text),), daemon=True).start()


async def drive_asyncio(url, token):
    client = await AsyncBaseClient.connect(url, token=token, handlers=handlers_of(lambda: client))

    async def perform(command):
        line = {"id": command["id"]}
        try:
            if "call" in command:
                line["result"] = await client.request(
                    command["call"], command.get("params"), timeout=timeout_of(command)
                )
            else:
                stream, line["items"] = client.request_stream(command["stream"], command.get("params")), []
                async for item in stream:
                    line["items"].append(item)
                    if len(line["items"]) == command.get("take"):
                        break
                else:
                    line["result"] = await stream.result()
        except HolonError as error:
            line["error"] = described(error)
        say(line)

    tasks = []
    while text := await asyncio.to_thread(sys.stdin.buffer.readline):
        tasks.append(asyncio.create_task(perform(json.loads(text))))


if __name__ == "__main__":
    arguments = (sys.argv[2], os.environ["HOLON_CONFORMANCE_TOKEN"])
    drive_blocking(*arguments) if sys.argv[1] == "blocking" else asyncio.run(drive_asyncio(*arguments))
