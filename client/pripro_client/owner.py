"""What the owner has said about themselves, and how it is typed."""

import re
import zoneinfo
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np
from msgspec.inspect import DateTimeType, StructType, type_info
from numpy.typing import NDArray

from pripro_client.health import Health
from pripro_common.errors import InputError
from pripro_common.person import HOURS, Profile
from pripro_common.tables.column import Column
from pripro_common.tables.profiles import PROFILE_COLUMNS, typed_values
from pripro_common.tables.times import time_of_day

_DAY = HOURS * 60
YEARS = 1980, 2200
_AGE_WORDS = {"child": 17, "teen": 17, "minor": 17, "adolescent": 17, "senior": 65, "older": 65, "elder": 65}


class Span(msgspec.Struct, frozen=True, array_like=True):
    """A part of the day, in minutes from midnight. It runs past midnight if it ends before it starts."""

    start: int
    end: int

    def __str__(self) -> str:
        return "-".join(f"{minutes // 60:02}:{minutes % 60:02}" for minutes in (self.start, self.end))

    def holds(self, clock: time) -> bool:
        return (60 * clock.hour + clock.minute - self.start) % _DAY < self._length

    def whole_hours(self) -> NDArray[np.bool_]:
        """Which of the 24 hours lie wholly within it."""
        return (np.arange(0, _DAY, 60) - self.start) % _DAY + 60 <= self._length

    @property
    def _length(self) -> int:
        return (self.end - self.start - 1) % _DAY + 1


class Preferences(msgspec.Struct, frozen=True, kw_only=True):
    """What the device needs beside the `Profile`. No task sees it."""

    waking_hours: Span | None = None
    office_hours: Span | None = None
    quiet_hours: Span | None = None
    timezone: str | None = None


_TYPES: dict[str, Any] = {
    field.name: field.type.types[0]
    for struct in (Profile, Health, Preferences)
    for field in cast(Any, type_info(struct)).fields
}
_OTHER_NAMES = {
    "time_zone": "timezone",
    "par": "activity_rating",
    "par_code": "activity_rating",
    "beta_blocker": "beta_blockers",
}


@dataclass(frozen=True)
class Owner:
    profile: Profile
    health: Health
    preferences: Preferences

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Owner":
        profile = {key: value for key, value in values.items() if key in PROFILE_COLUMNS}
        return cls(
            msgspec.convert(profile, Profile), msgspec.convert(values, Health), msgspec.convert(values, Preferences)
        )

    @property
    def values(self) -> dict[str, Any]:
        """Those that are set."""
        parts = map(msgspec.structs.asdict, (self.profile, self.health, self.preferences))
        return {key: value for part in parts for key, value in part.items() if value is not None}

    @property
    def age(self) -> float | None:
        """As stated, or else from an age group that lies wholly under 18 or wholly from 60."""
        if self.profile.age is not None:
            return self.profile.age
        group = (self.profile.age_group or "").lower()
        ages = [int(each) for each in re.findall(r"\d+", group)] or [
            age for word, age in _AGE_WORDS.items() if word in group
        ]
        if not ages:
            return None
        if re.search("<|under|below", group):
            return 17 if ages[0] <= 18 else None
        if min(ages) >= 60:
            return min(ages)
        return max(ages) if max(ages) < 18 and not re.search("[>+]|over", group) else None

    def local(self, moment: datetime | None) -> datetime:
        """On the owner's wall clock. None is now."""
        moment = moment or datetime.now().astimezone()
        return moment.astimezone(self.zone).replace(tzinfo=None) if moment.tzinfo else moment

    @property
    def zone(self) -> zoneinfo.ZoneInfo | None:
        """None for the machine's own."""
        return zoneinfo.ZoneInfo(self.preferences.timezone) if self.preferences.timezone else None


class _Typed(Column):
    """One value, read by the same rules as a cell of a population's file."""

    def error(self, row: int | np.integer[Any], cause: str) -> InputError:
        return InputError(cause)


def parse(key: str, text: str) -> tuple[str, Any]:
    """The key as it is stored, and its value. An empty text gives None, which clears it."""
    key = "_".join(re.findall(r"[^\W_]+", key.lower()))
    key = _OTHER_NAMES.get(key, key)
    if key not in _TYPES:
        raise InputError(f"no profile key is named {key!r}; there are {', '.join(_TYPES)}")
    cell = _Typed(Path(), key, ";", [text.strip()], np.zeros(1, np.int32), np.zeros(1, np.int32))
    readers: dict[type, Callable[[str], Any]] = {StructType: _span, DateTimeType: _wall_clock}
    reader = zone_name if key == "timezone" else readers.get(type(_TYPES[key]))
    return key, (cell.parse_texts(reader, None) if reader else typed_values(cell, _TYPES[key]))[0]


def moment(text: str) -> datetime:
    with suppress(ValueError):
        if YEARS[0] <= (found := datetime.fromisoformat(text.strip().upper())).year <= YEARS[1]:
            return found
    raise ValueError("but must be a time such as 2024-03-05T15:00")


def zone_name(text: str) -> str:
    """As the time zone database spells it."""
    names = {name.lower(): name for name in zoneinfo.available_timezones()}
    if (name := names.get(text.strip().lower().replace(" ", "_"))) is None:
        raise ValueError("but must be a time zone's name, such as Europe/Berlin or America/New_York")
    return name


def _wall_clock(text: str) -> datetime:
    return moment(text).replace(tzinfo=None)


def _span(text: str) -> Span:
    parts = re.split(r"\s*(?:-|–|to)\s*", text)
    try:
        start, end = (0 if re.fullmatch("24(:00)?", part) else time_of_day(part) // 60 for part in parts)
    except ValueError:
        raise ValueError("but must be two times of day, such as 7-22 or 06:30-23:00") from None
    if not (span := Span(start, end)).whole_hours().any():
        raise ValueError("but must hold at least one whole hour")
    return span
