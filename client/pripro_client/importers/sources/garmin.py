"""Garmin's monitoring files, which hold each day's running totals of walking and of running."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from pripro_client.importers import fit
from pripro_client.importers.files import File
from pripro_client.importers.samples import DAILY_TOTAL, DAY, IN_ZONE, Reading, Sample

NAME = "Garmin"
_EPOCH = 631_065_600
_FILE_ID, _MONITORING, _MONITORING_INFO = 0, 55, 103
_MONITORING_FILES = 15, 32
_RUNNING, _WALKING = 1, 6
# The numbers of fields.
_FILE_TYPE, _SERIAL = 0, 3
_LOCAL_TIMESTAMP = 0
_CYCLES, _ACTIVITY, _ACTIVITY_AND_INTENSITY, _TIMESTAMP_16, _MINUTES = 3, 5, 24, 26, 29


_MARK = np.dtype(
    [("time", "i8"), ("activity", "u1"), ("total", "i8"), ("offset", "f4"), ("file_start", "i8"), ("source", "i4")]
)
"""A message with an activity type. Its total is -1 if it counts no steps."""
_BLOCK = 50_000


def wants(file: File) -> bool:
    return file.head[8:12] == b".FIT"


def read(files: list[File], reading: Reading) -> Iterator[Sample]:
    parts = [np.empty(0, _MARK)]
    for file in files:
        try:
            parts.append(np.fromiter(_marks(file, reading), _MARK))
        except ValueError:
            if len(files) == 1:
                raise
            reading.skipped["a damaged FIT file"] += 1  # An account holds thousands, and its owner can mend none.
    marks = np.concatenate(parts)
    parts.clear()
    order = np.lexsort((marks["total"], marks["time"], marks["source"]))
    rows = (row for first in range(0, len(order), _BLOCK) for row in marks[order[first : first + _BLOCK]].tolist())
    for _, watch in groupby(rows, itemgetter(-1)):
        yield from _increases(watch, reading)


def _marks(file: File, reading: Reading) -> Iterator[tuple[float, ...]]:
    serial, time, first, offset = None, 0, 0, IN_ZONE
    for kind, fields in fit.messages(file.whole()):
        if kind == _FILE_ID:
            if fields.get(_FILE_TYPE) not in _MONITORING_FILES:
                return
            serial = fields.get(_SERIAL)
        if fit.TIMESTAMP in fields:
            time = fields[fit.TIMESTAMP]
        elif kind == _MONITORING and _TIMESTAMP_16 in fields:
            time += (fields[_TIMESTAMP_16] - time) & 0xFFFF
        first = first or time
        if kind == _MONITORING_INFO and _LOCAL_TIMESTAMP in fields:
            offset = fields[_LOCAL_TIMESTAMP] - time
        elif (
            kind == _MONITORING and (activity := fields.get(_ACTIVITY, fields.get(_ACTIVITY_AND_INTENSITY))) is not None
        ):
            activity &= 0x1F
            total = fields.get(_CYCLES, -1) if activity in (_WALKING, _RUNNING) else -1
            if total >= 0 and fields.get(_MINUTES, 0) >= DAY // 60:
                reading.skipped[DAILY_TOTAL] += 1
                total = -1
            yield time + _EPOCH, activity, total, offset, first + _EPOCH, reading.source(serial)


def _increases(marks: Iterable[Any], reading: Reading) -> Iterator[Sample]:
    highest: dict[tuple[float, int], int] = {}
    before = now = 0
    for time, activity, total, offset, file_start, source in marks:
        if time > now:
            before, now = now, time
        if total < 0:
            continue
        shift = reading.offset_at(time) if math.isnan(offset) else offset
        # What is counted at midnight was walked before it.
        day = (time + shift - 1) // DAY
        day_start, known = day * DAY - shift, highest.get((day, activity))
        steps = total - (known or 0)
        highest[day, activity] = max(total, known or 0)
        if known is None and steps and time <= file_start and before < day_start:
            reading.skipped["a count of steps from before the first file"] += 1
        elif steps >= 0:
            start = before if before >= day_start else max(day_start, min(file_start, time))
            yield start if steps else time, time, steps, offset, source
