"""From samples to steps by the local hour: repeats, time zones, overlapping sources and rounding."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, tzinfo
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pripro_client.importers.samples import DAILY_TOTAL, HOUR, NO_COUNT, Reading, Sample
from pripro_client.owner import YEARS
from pripro_common.errors import InputError
from pripro_common.tables.days import HOURLY_LIMITS

MAX_SAMPLES = 50_000_000
MAX_SOURCES = 10_000
LONGEST = 23 * HOUR
"""A sample of this length is a daily total."""
_QUARTER = 900
"""Every offset from UTC is a multiple of it, and changes on one."""
_BLOCK = 50_000
_FIELDS = np.dtype([("start", "f8"), ("end", "f8"), ("steps", "f8"), ("offset", "f4"), ("source", "i4")])
_EARLIEST, _LATEST = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (YEARS[0], YEARS[1] + 1))
Table = NDArray[Any]
_Floats = NDArray[np.float64]


class Hours(NamedTuple):
    hour: NDArray[np.int64]
    """Ascending, counted from 1970 on the wall clock."""
    steps: _Floats
    instant: _Floats
    """The first epoch second at which a sample lay in the hour."""


def tabled(samples: Iterable[Sample], reading: Reading) -> dict[int, Table]:
    """Each source's usable samples, in order and without repeats."""
    parts: dict[int, list[Table]] = {}
    stream, total = iter(samples), 0
    while len(block := np.fromiter(islice(stream, _BLOCK), _FIELDS)):
        if (total := total + len(block)) > MAX_SAMPLES or len(reading.ranks) > MAX_SOURCES:
            raise InputError(f"the export is over the limit of {MAX_SAMPLES:,} samples or {MAX_SOURCES:,} sources")
        block = _usable(block, reading)
        for source in np.unique(block["source"]).tolist():
            parts.setdefault(source, []).append(block[block["source"] == source])
    return {source: _distinct(parts.pop(source), reading) for source in list(parts)}


def by_hour(tables: dict[int, Table], reading: Reading) -> Hours:
    """A source counts only for time that no better one covers. Of equals, the largest in each hour counts."""
    # A source without end times cannot say what it covers.
    ranks = {s: reading.ranks[s] if (table["end"] > table["start"]).any() else None for s, table in tables.items()}
    unranked = [_summed(tables[s], [], reading) for s, rank in ranks.items() if rank is None]
    ranked = sorted((rank, s) for s, rank in ranks.items() if rank is not None)
    better: list[Table] = []
    tiers = []
    for _, equals in groupby(ranked, lambda each: each[0]):
        tier = [tables[s] for _, s in equals]
        tiers.append(merged([_summed(table, better, reading) for table in tier], np.maximum))
        better += tier
    hours = merged([*unranked, merged(tiers, np.add)], np.maximum)
    steps = np.floor(hours.steps + 0.5 + 1e-6)  # Half up, also where shares add up to just under it.
    possible = steps <= HOURLY_LIMITS["steps"]
    reading.skipped["an hour of more steps than anyone can take"] += int((~possible).sum())
    return Hours(hours.hour[possible], steps[possible], hours.instant[possible])


def merged(parts: Iterable[Hours], combine: np.ufunc) -> Hours:
    hour, steps, instant = map(np.concatenate, zip((np.empty(0, np.int64), [], []), *parts, strict=True))
    distinct, position = np.unique(hour, return_inverse=True)
    totals, first = np.zeros(len(distinct)), np.full(len(distinct), np.inf)
    np.minimum.at(first, position, instant)
    combine.at(totals, position, steps)
    return Hours(distinct, totals, first)


def offsets(seconds: NDArray[Any], zone: tzinfo) -> _Floats:
    """The zone's offset from UTC at each epoch second."""
    quarters, position = np.unique(seconds // _QUARTER * _QUARTER, return_inverse=True)
    found = [zone.utcoffset(datetime.fromtimestamp(each, zone)) for each in quarters.tolist()]
    return np.array([each.total_seconds() if each else 0.0 for each in found])[position]


def _usable(block: Table, reading: Reading) -> Table:
    start, end = block["start"], block["end"]
    kept = np.ones(len(block), bool)
    for why, good in (
        (NO_COUNT, np.isfinite(block["steps"]) & (block["steps"] >= 0)),
        ("an impossible time", (start >= _EARLIEST) & (start <= end) & (end < _LATEST)),
        ("an impossible offset from UTC", ~(np.abs(block["offset"]) > 18 * HOUR)),
        (DAILY_TOTAL, end - start < LONGEST),
    ):
        reading.skipped[why] += int((kept & ~good).sum())
        kept &= good
    return block[kept]


def _distinct(parts: list[Table], reading: Reading) -> Table:
    table = np.concatenate(parts)
    parts.clear()
    keys = "steps", "end", "start"
    table = table[np.lexsort([table[key] for key in keys])]
    repeated = np.r_[False, np.all([table[key][1:] == table[key][:-1] for key in keys], axis=0)]
    reading.skipped["a repeat"] += int(repeated.sum())
    return np.asarray(table[~repeated])


def _summed(table: Table, better: list[Table], reading: Reading) -> Hours:
    edges, seconds = _coverage(better)

    def blocks() -> Iterator[Hours]:
        for first in range(0, len(table), _BLOCK):
            start, end, steps, offset = _quarters(table[first : first + _BLOCK])
            if (in_zone := np.isnan(offset)).any():
                offset[in_zone] = offsets(start[in_zone], reading.needed_zone())
            if len(edges):
                end = np.where(end > start, end, start + 2**-10)
                steps *= 1 - (np.interp(end, edges, seconds) - np.interp(start, edges, seconds)) / (end - start)
            yield merged([Hours(((start + offset) // HOUR).astype(np.int64), steps.clip(0), start)], np.add)

    return merged(blocks(), np.add)


def _quarters(block: Table) -> tuple[_Floats, _Floats, _Floats, _Floats]:
    """The samples cut at every quarter of an hour: each piece's start, end, steps and offset."""
    first = block["start"] // _QUARTER
    pieces = np.maximum(np.ceil(block["end"] / _QUARTER) - first, 1).astype(np.int64)
    whole = np.repeat(block, pieces)
    quarter = np.repeat(first - (np.cumsum(pieces) - pieces), pieces) + np.arange(len(whole))
    start, end = np.maximum(whole["start"], quarter * _QUARTER), np.minimum(whole["end"], (quarter + 1) * _QUARTER)
    length = whole["end"] - whole["start"]
    share = np.divide(end - start, length, out=np.ones(len(whole)), where=length > 0)
    return start, end, whole["steps"] * share, whole["offset"].astype(float)


def _coverage(tables: list[Table]) -> tuple[_Floats, _Floats]:
    """The edges of the time in which the tables hold steps, and the seconds of it up to each edge."""
    walked = [(table["steps"] > 0) & (table["end"] > table["start"]) for table in tables]
    start, end = (
        np.sort(np.concatenate([[], *(table[edge][rows] for table, rows in zip(tables, walked, strict=True))]))
        for edge in ("start", "end")
    )
    if not len(start):
        return start, end
    gap = start[1:] > end[:-1]
    start, end = start[np.r_[True, gap]], end[np.r_[gap, True]]
    total = np.cumsum(end - start)
    return np.c_[start, end].ravel(), np.c_[total - (end - start), total].ravel()
