"""The one place that imports Flower's apps, with its outside contacts off, and what its messages carry."""

import os

# Flower reads this as it is imported.
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
os.environ["FLWR_DISABLE_UPDATE_CHECK"] = "1"

from flwr.app import ConfigRecord, Context, Error, Message, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid, ServerApp
from flwr.supercore import telemetry
from flwr.supercore.run import Run
from flwr.supercore.task_identity import TaskIdentity

telemetry.FLWR_TELEMETRY_ENABLED = "0"  # For a program that imported Flower before PriPro.

__all__ = ["ClientApp", "Context", "Error", "Grid", "Message", "RecordDict", "ServerApp", "content", "payload"]

_RUN_ID = SERVER_NODE = 1


class BaseGrid(Grid):
    """The parts of a Grid that do not depend on how messages travel."""

    def __init__(self) -> None:
        self._run = Run.create_empty(_RUN_ID)

    def set_run(self, run: Run) -> None:
        self._run = run

    @property
    def run(self) -> Run:
        return self._run

    def create_message(
        self, content: RecordDict, message_type: str, dst_node_id: int, group_id: str, ttl: float | None = None
    ) -> Message:
        return Message(content, dst_node_id, message_type, ttl=ttl, group_id=group_id)


def node_context(node: int = SERVER_NODE) -> Context:
    """It also readies this process to make messages, which Flower's own runtimes do for themselves."""
    TaskIdentity.run_id, TaskIdentity.node_id, TaskIdentity.task_id = _RUN_ID, SERVER_NODE, 1
    return Context(_RUN_ID, node, {}, RecordDict(), {})


def content(data: bytes) -> RecordDict:
    return RecordDict({"pripro": ConfigRecord({"data": data})})


def payload(message: Message) -> bytes:
    """The bytes that `content` packed, or none if the message is of another shape."""
    record = message.content.get("pripro") if message.has_content() else None
    data = record.get("data") if isinstance(record, ConfigRecord) else None
    return data if isinstance(data, bytes) else b""
