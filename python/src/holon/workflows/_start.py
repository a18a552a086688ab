from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from ..types import AsyncClient
from ._calls import waiting_call
from ._context import Workflow, WorkflowName
from ._errors import WorkflowError, storable
from ._replay import checked_input


@dataclass(frozen=True)
class RunHandle:
    id: str
    _client: AsyncClient = field(repr=False)

    async def result(self) -> Any:
        """Waits for the run's end. It raises `WorkflowError` if the run failed or was cancelled."""
        wanted = {"id": self.id, "untilEnded": True, "stepLimit": 0}
        while (run := await waiting_call(self._client, "workflow-run/read", wanted, 30_000))["endedAt"] is None:
            # A server that is ending answers a wait at once.
            await asyncio.sleep(0.05)
        if run["status"] != "succeeded":
            raise WorkflowError(run["error"] or {"kind": "cancelled", "message": f"The run {self.id} was cancelled."})
        return run["output"]


async def start_workflow(
    client: AsyncClient,
    workflow: WorkflowName,
    input: Any = None,
    *,
    id: str | None = None,
    goal_id: str | None = None,
    trust: Literal["trusted-operator", "trusted-system", "trusted-integration", "untrusted-external"] | None = None,
    queue: str | None = None,
    priority: int | None = None,
    start_at: datetime | None = None,
    concurrency_key: str | None = None,
    machine: str | None = None,
    metadata: dict[str, Any] | None = None,
) -> RunHandle:
    """Stores a new run for a worker to take. The same `id` again gives the same run, and starts nothing."""
    input = storable(input, "The input")[0]
    if isinstance(workflow, Workflow):
        checked_input(workflow, input)
    params = {
        "function": workflow.name,
        "version": workflow.version,
        "queue": queue or workflow.queue,
        "input": input,
        "id": id,
        "goalId": goal_id,
        "trust": trust,
        "priority": priority,
        "startAt": start_at and start_at.astimezone().isoformat(),
        "concurrencyKey": concurrency_key,
        "machine": machine,
        "metadata": metadata,
        "ifAbsent": True,
    }
    run = await client.request(
        "workflow-run/create", {name: value for name, value in params.items() if value is not None}
    )
    return RunHandle(run["id"], client)
