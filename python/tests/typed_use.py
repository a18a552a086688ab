"""Checked by mypy, and never run. Each line with an ignore has to be an error, or the ignore is."""

import indexer

import holon


def use(client: holon.Client, own: indexer.Client) -> str:
    client.call("goal/craete", {"title": "t"})  # type: ignore[call-overload]
    client.call("goal/create", {"title": 5})  # type: ignore[call-overload]
    client.call("goal/create")  # type: ignore[call-overload]
    client.call("goal/read", {"id": "g"})["titel"]  # type: ignore[typeddict-item]
    indexer.Client.spawn(["x"], handlers={"ui/confirm": lambda question: "yes"})  # type: ignore
    for event in client.follow("session-event/list", {"goalId": "g"}):
        return event["kind"]
    return next(iter(own.stream("search/run", {"query": "tea"})))["text"]
