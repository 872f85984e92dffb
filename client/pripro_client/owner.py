"""What the owner has said about themselves, and how it is typed."""

import re
import zoneinfo
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from pripro_common.errors import InputError
from pripro_common.person import HOURS, Profile
from pripro_common.tables.column import Column
from pripro_common.tables.profiles import PROFILE_COLUMNS, profiles
from pripro_common.tables.times import time_of_day


class Span(msgspec.Struct, frozen=True, array_like=True):
    """A part of the day, in minutes from midnight. It runs past midnight if it ends before it starts."""

    start: int
    end: int

    def __str__(self) -> str:
        return "-".join(f"{minutes // 60:02}:{minutes % 60:02}" for minutes in (self.start, self.end))

    def whole_hours(self) -> NDArray[np.bool_]:
        """Which of the 24 hours lie wholly within it."""
        day = HOURS * 60
        return (np.arange(0, day, 60) - self.start) % day + 60 <= (self.end - self.start - 1) % day + 1


class Preferences(msgspec.Struct, frozen=True, kw_only=True):
    """What the device needs beside the `Profile`. No task sees it."""

    screened: bool | None = None
    waking_hours: Span | None = None
    office_hours: Span | None = None
    timezone: str | None = None


KEYS = (*PROFILE_COLUMNS, *Preferences.__struct_fields__)


@dataclass(frozen=True)
class Owner:
    profile: Profile
    preferences: Preferences

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Owner":
        profile = {key: value for key, value in values.items() if key in PROFILE_COLUMNS}
        return cls(msgspec.convert(profile, Profile), msgspec.convert(values, Preferences))

    @property
    def values(self) -> dict[str, Any]:
        """Those that are set."""
        both = msgspec.structs.asdict(self.profile) | msgspec.structs.asdict(self.preferences)
        return {key: value for key, value in both.items() if value is not None}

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
    key = "_".join(re.findall(r"[^\W_]+", key.lower())).replace("time_zone", "timezone")
    if key not in KEYS:
        raise InputError(f"no profile key is named {key!r}; there are {', '.join(KEYS)}")
    if key in PROFILE_COLUMNS:
        (profile,) = profiles({each: _typed(each, text if each == key else "") for each in PROFILE_COLUMNS})
        return key, getattr(profile, key)
    if key == "screened":
        return key, _typed(key, text).flags()[0]
    reader: Callable[[str], Any] = zone_name if key == "timezone" else _span
    return key, _typed(key, text).parse_texts(reader, None)[0]


def zone_name(text: str) -> str:
    """As the time zone database spells it."""
    names = {name.lower(): name for name in zoneinfo.available_timezones()}
    if (name := names.get(text.strip().lower().replace(" ", "_"))) is None:
        raise ValueError("but must be a time zone's name, such as Europe/Berlin or America/New_York")
    return name


def _typed(key: str, text: str) -> Column:
    return _Typed(Path(), key, ";", [text.strip()], np.zeros(1, np.int32), np.zeros(1, np.int32))


def _span(text: str) -> Span:
    parts = re.split(r"\s*(?:-|–|to)\s*", text)
    try:
        start, end = (0 if re.fullmatch("24(:00)?", part) else time_of_day(part) // 60 for part in parts)
    except ValueError:
        raise ValueError("but must be two times of day, such as 7-22 or 06:30-23:00") from None
    if not (span := Span(start, end)).whole_hours().any():
        raise ValueError("but must hold at least one whole hour")
    return span
