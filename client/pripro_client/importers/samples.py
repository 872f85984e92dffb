"""What every reader yields, and what it notes on the way."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from pripro_client.importers import NeedsTimezoneError
from pripro_common.tables.column import UNKNOWN
from pripro_common.tables.times import time_of_day

Sample = tuple[float, float, float, float, int]
"""Start and end in epoch seconds, steps, the offset from UTC in seconds, and the number from `Reading.source`."""
IN_ZONE = math.nan
"""The offset of a time that is known only in UTC."""
LOCAL = 0
"""The offset of a time that is on the wall clock already."""
WORN, PHONE, OTHER = 0, 1, 2
HOUR, DAY = 3600, 86_400
DAILY_TOTAL, NO_COUNT = "daily totals", "no count, or a negative one"


class Workout(NamedTuple):
    start: float
    offset: float
    minutes: float
    activity: str


@dataclass
class Reading:
    zone: ZoneInfo | None = None
    person: str | None = None
    column: str | None = None
    """These three are the user's answers. A reader may supply a missing zone."""
    clock: str = ""
    """What placed the samples on the wall clock, if another export may place them differently."""
    profile: dict[str, str] = field(default_factory=dict)
    workouts: list[Workout] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)
    sources: dict[Hashable, int] = field(default_factory=dict)
    ranks: list[int | None] = field(default_factory=list)

    def source(self, key: Hashable = None, rank: int | None = None) -> int:
        """The number of an app and device pair. A lower rank is trusted more."""
        if key not in self.sources:
            self.sources[key] = len(self.ranks)
            self.ranks.append(rank)
        return self.sources[key]

    def needed_zone(self) -> ZoneInfo:
        if self.zone is None:
            raise NeedsTimezoneError("the times in this export are in UTC; give --timezone, such as Europe/Berlin")
        self.clock = self.zone.key
        return self.zone

    def offset_at(self, seconds: float) -> float:
        return (datetime.fromtimestamp(seconds, self.needed_zone()).utcoffset() or timedelta()).total_seconds()

    def note_birth(self, text: str) -> None:
        try:
            born, today = date.fromisoformat(text), date.today()
        except ValueError:
            return
        self.profile["age"] = str(today.year - born.year - ((today.month, today.day) < (born.month, born.day)))


def count(cell: str | float | None) -> float:
    """NaN if it is blank."""
    return math.nan if cell is None or (isinstance(cell, str) and cell.lower() in UNKNOWN) else float(cell)


def instant(text: str) -> tuple[float, float]:
    """The epoch seconds and the offset of an ISO time. Z says nothing of the wall clock, and no offset is local."""
    moment = datetime.fromisoformat(text)
    if (offset := moment.utcoffset()) is None:
        return wall_seconds(moment), LOCAL
    return moment.timestamp(), IN_ZONE if text[-1] == "Z" else offset.total_seconds()


def wall_seconds(moment: datetime, _epoch: datetime = datetime(1970, 1, 1)) -> float:
    return (moment - _epoch).total_seconds()


@lru_cache(2**14)
def midnight(text: str, form: str = "%Y-%m-%d") -> float:
    return wall_seconds(datetime.strptime(text, form))


@lru_cache(2**17)
def seconds_of_day(text: str) -> int:
    return time_of_day(text.strip().lower())


def with_offsets(start: float, end: float, steps: float, first: float, last: float, source: int) -> Iterator[Sample]:
    """A sample with an offset at each end. If the clocks changed in between, they did so on the hour."""
    change = end - (end + last) % HOUR
    if end + last - (start + first) > DAY - HOUR / 2 and last - first == HOUR:
        # The day that spring shortens, up to 23:59, is under 23 hours but still a daily total.
        yield start, end + HOUR, steps, first, source
    elif abs(first - last) == HOUR and start < change and end - start < 23 * HOUR:
        share = (change - start) / (end - start)
        yield start, change, steps * share, first, source
        if change < end:
            yield change, end, steps * (1 - share), last, source
    else:
        yield start, end, steps, first, source
