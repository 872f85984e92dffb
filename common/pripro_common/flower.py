"""The one place that imports Flower's apps, with its outside contacts off, and what its messages carry."""

import os

# Flower reads this as it is imported.
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
os.environ["FLWR_DISABLE_UPDATE_CHECK"] = "1"

from flwr.app import ConfigRecord, Context, Error, Message, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid, ServerApp
from flwr.supercore import telemetry

telemetry.FLWR_TELEMETRY_ENABLED = "0"  # For a program that imported Flower before PriPro.

__all__ = ["ClientApp", "Context", "Error", "Grid", "Message", "RecordDict", "ServerApp", "content", "payload"]


def content(data: bytes) -> RecordDict:
    return RecordDict({"pripro": ConfigRecord({"data": data})})


def payload(message: Message) -> bytes:
    """The bytes that `content` packed, or none if the message is of another shape."""
    record = message.content.get("pripro") if message.has_content() else None
    data = record.get("data") if isinstance(record, ConfigRecord) else None
    return data if isinstance(data, bytes) else b""
