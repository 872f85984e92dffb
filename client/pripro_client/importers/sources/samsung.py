"""Samsung Health: minutes in UTC with an offset, and for older days ten-minute bins from local midnight."""

import math
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from pripro_client.importers.files import File
from pripro_client.importers.samples import (
    DAY,
    HOUR,
    IN_ZONE,
    LOCAL,
    OTHER,
    PHONE,
    WORN,
    Reading,
    Sample,
    count,
    instant,
    midnight,
)

NAME = "Samsung Health"
_PREFIX = "com.samsung.health.step_count."
_COLUMNS = "start_time", "end_time", "count", "time_offset", "deviceuuid"
_RANKS = {"360003": WORN, "360001": PHONE}
_MERGED = "-2"


class _Bin(msgspec.Struct):
    count: float | None = None


def wants(file: File) -> bool:
    return _table(file) in ("pedometer_step_count", "device_profile", "step_daily_trend") or _is_bins(file)


def read(files: list[File], reading: Reading) -> Iterator[Sample]:
    def rows(table: str, *names: str) -> Iterator[tuple[str, ...]]:
        for file in files:
            if _table(file) == table:
                header = file.header(1)
                yield from file.rows(*(_PREFIX * (_PREFIX + name in header) + name for name in names), skip=1)

    groups = dict(rows("device_profile", "deviceuuid", "device_group"))  # type: ignore[arg-type, var-annotated]
    days, earliest = set(), math.inf
    for first, last, steps, written, device in rows("pedometer_step_count", *_COLUMNS):
        start, offset = _seconds(first), _offset(written)
        local = start if math.isnan(offset) else start + offset
        days.add(local // DAY)
        earliest = min(earliest, local)
        source = reading.source(device, _RANKS.get(groups.get(device, ""), OTHER))
        yield start, _seconds(last or first), count(steps), offset, source

    bins = {file.name: file for file in files if _is_bins(file)}
    for day_time, kind, name in rows("step_daily_trend", "day_time", "source_type", "binning_data"):
        if kind == _MERGED and (file := bins.get(name.lower())):
            day = int(day_time) // 1000 // DAY * DAY if day_time.isdigit() else midnight(day_time[:10])
            for number, each in enumerate(msgspec.json.decode(file.whole(), type=list[_Bin])):
                start = day + 600 * number
                # The minutes may begin in the middle of a day.
                if each.count is not None and (day // DAY not in days or start // HOUR <= earliest // HOUR):
                    yield start, start, each.count, LOCAL, reading.source()


def _table(file: File) -> str:
    kind = file.header()[0]
    return kind.rpartition(".")[2] if kind.startswith("com.samsung.") else ""


def _is_bins(file: File) -> bool:
    return "step_daily_trend" in file.path and file.name.endswith(".json")


def _seconds(text: str) -> float:
    return int(text) / 1000 if text.isdigit() else instant(text)[0]


@lru_cache(2**8)
def _offset(text: str) -> float:
    return instant(f"1970-01-01T00:00{text.removeprefix('UTC') or '+00'}")[1] if text else IN_ZONE
