"""Workflows as ordinary async functions, which go on after a crash. They take a client of `holon.aio`."""

from ._attempt import StepContext
from ._context import Context, Workflow, WorkflowName, workflow
from ._errors import NonRetriableError, WorkflowError
from ._start import RunHandle, start_workflow
from ._worker import run_workflows

__all__ = [
    "Context",
    "NonRetriableError",
    "RunHandle",
    "StepContext",
    "Workflow",
    "WorkflowError",
    "WorkflowName",
    "run_workflows",
    "start_workflow",
    "workflow",
]
