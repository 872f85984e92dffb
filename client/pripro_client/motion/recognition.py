"""From a recording to bouts of activity."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path


@dataclass(frozen=True)
class Bout:
    activity: str
    start: datetime | None
    """Naive, on the local wall clock. None if the recording's times are relative and no start was given."""
    seconds: float


def recognise(
    path: Path, model: Path | None = None, start: datetime | None = None, zone: tzinfo | None = None
) -> list[Bout]:
    raise NotImplementedError
