"""Samples that arrive as they are taken."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from pripro_client.importers.hours import LONGEST, Hours, by_hour, tabled
from pripro_client.importers.samples import Reading, with_offsets
from pripro_client.owner import YEARS, Owner
from pripro_common.errors import InputError
from pripro_common.tables.days import HOURLY_LIMITS

Row = tuple[float, float, float, float, float]
"""Start and end in epoch seconds, steps, and the offset from UTC at each end."""


def checked(start: datetime, end: datetime | None, steps: float, owner: Owner) -> Row:
    if not 0 <= steps <= HOURLY_LIMITS["steps"]:
        raise InputError(f"the steps are {steps}, but must be from 0 to {HOURLY_LIMITS['steps']:,}")
    first, last = (_placed(each, owner) for each in (start, end or start))
    if not 0 <= last.timestamp() - first.timestamp() < LONGEST:
        raise InputError("a sample must not end before it starts, and must last under 23 hours: no daily totals")
    before, after = ((each.utcoffset() or timedelta()).total_seconds() for each in (first, last))
    return first.timestamp(), last.timestamp(), float(steps), before, after


def hours_of(rows: Sequence[Row]) -> Hours:
    reading = Reading()
    hours = by_hour(tabled((part for row in rows for part in with_offsets(*row, reading.source())), reading), reading)
    if why := next(iter(+reading.skipped), None):
        raise InputError(f"these samples would give {why}")
    return hours


def _placed(moment: datetime, owner: Owner) -> datetime:
    if not YEARS[0] < moment.year < YEARS[1]:
        raise InputError(f"the year is {moment.year}, but must be between {YEARS[0]} and {YEARS[1]}")
    return (moment if moment.tzinfo else moment.replace(tzinfo=owner.zone)).astimezone(owner.zone)
