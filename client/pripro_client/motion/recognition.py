"""From a recording to bouts of activity."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

import numpy as np

from pripro_client.motion.features import features
from pripro_client.motion.formats import read_recordings
from pripro_client.motion.model import DEFAULT, MotionModel, smoothed
from pripro_client.motion.recording import Recording
from pripro_client.motion.windows import HOLE_SECONDS, Windows, windows_of
from pripro_common.errors import InputError


@dataclass(frozen=True)
class Bout:
    activity: str
    start: datetime | None
    """Naive, on the local wall clock. None if the recording's times are relative and no start was given."""
    seconds: float
    offset: float = 0
    """Seconds after the recording's first sample."""


def recognise(
    path: Path, model: Path | None = None, start: datetime | None = None, zone: tzinfo | None = None
) -> list[Bout]:
    """One person's bouts. `start` is the first sample's time. Times in UTC move to `zone`, or else the machine's."""
    recordings = list(read_recordings(path))
    check_one_owner(recordings, path)
    return [bout for bouts in recognise_each(recordings, path, model, start, zone).values() for bout in bouts]


def check_one_owner(recordings: list[Recording], path: Path) -> None:
    if (people := len({recording.person for recording in recordings})) > 1:
        raise InputError(f"{path} holds the recordings of {people:,} people, and a device has one owner")


def recognise_each(
    recordings: list[Recording], path: Path, model: Path | None, start: datetime | None, zone: tzinfo | None
) -> dict[str, list[Bout]]:
    """By the recording's name. Those that are too short are left out, unless all are."""
    if start and len(recordings) > 1:
        raise InputError(f"{path} holds {len(recordings):,} recordings, which cannot share one start")
    forest, found = MotionModel.load(model or DEFAULT), {}
    for recording in recordings:
        if windows := windows_of(recording, forest.window):
            found[recording.name] = _bouts(windows, forest, start or _origin(windows, recording), zone)
    if not found:
        raise InputError(
            f"{path} is too short: recognition needs {forest.window} s of samples with no hole over {HOLE_SECONDS} s"
        )
    return found


def _origin(windows: Windows, recording: Recording) -> datetime | None:
    if recording.clock == "relative":
        return None
    if not 0 <= windows.origin <= windows.ends[-1] < 1e10:
        raise InputError(f"{recording.name} has times before 1970 or far in the future")
    moment = datetime.fromtimestamp(windows.origin, UTC)
    return moment if recording.clock == "utc" else moment.replace(tzinfo=None)


def _bouts(windows: Windows, model: MotionModel, origin: datetime | None, zone: tzinfo | None) -> list[Bout]:
    chosen = smoothed(model.votes(features(windows.samples)), windows.streams).argmax(axis=1)
    # A bout carries on over a hole that is shorter than a window. Nothing is claimed for a longer one.
    breaks = (np.diff(chosen) != 0) | (windows.starts[1:] - windows.ends[:-1] >= model.window)
    bouts = []
    for run in np.split(np.arange(len(chosen)), np.flatnonzero(breaks) + 1):
        offset, end = (round(float(at) - windows.origin, 2) for at in (windows.starts[run[0]], windows.ends[run[-1]]))
        start = origin and origin + timedelta(seconds=offset)
        if start and start.tzinfo:
            start = start.astimezone(zone).replace(tzinfo=None)
        bouts.append(Bout(model.activities[chosen[run[0]]], start, round(end - offset, 2), offset))
    return bouts
