"""What an export holds, whichever source it is from."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from pripro_client.diary import Event
from pripro_client.importers import files, sheets
from pripro_client.importers.hours import Hours, by_hour, merged, tabled
from pripro_client.importers.samples import DAILY_TOTAL, Reading
from pripro_client.importers.sources import (
    apple,
    fitabase,
    fitbit,
    gadgetbridge,
    garmin,
    google_fit,
    health_connect,
    mi_fitness,
    open_mhealth,
    samsung,
    withings,
    zepp,
)
from pripro_client.importers.typed import NO_TOTALS
from pripro_client.owner import parse
from pripro_common.catalogue.entries import Catalogue
from pripro_common.errors import InputError
from pripro_common.person import HOURS, Days

READERS: tuple[Any, ...] = (
    apple,
    fitbit,
    fitabase,
    google_fit,
    health_connect,
    samsung,
    garmin,
    gadgetbridge,
    withings,
    zepp,
    mi_fitness,
    open_mhealth,
)
_SUMMARIES = re.compile(
    rb"dailyactivity|dailysteps|aggregates_steps|step_daily_trend|pedometer_day_summary|aggregated_fitness"
    rb"|^activity_\d|\n(id,activityda|(date|datum),(?!.*(time|hour)).*(step|schritt))"
)


class Part(NamedTuple):
    """What one source recorded."""

    source: str
    clock: str
    hours: Hours


@dataclass
class Export:
    parts: list[Part] = field(default_factory=list)
    typed: Days | None = None
    workouts: list[Event] = field(default_factory=list)
    profile: dict[str, str] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)

    @property
    def source(self) -> str:
        return " and ".join(part.source for part in self.parts) or "a typed table"

    @property
    def days(self) -> Days:
        return days_of(merged([part.hours for part in self.parts], np.maximum)) if self.typed is None else self.typed


def days_of(hours: Hours) -> Days:
    dates, day = np.unique(hours.hour // HOURS, return_inverse=True)
    steps = np.full((len(dates), HOURS), np.nan, np.float32)
    steps[day, hours.hour % HOURS] = hours.steps
    return Days.of_steps(dates.astype("datetime64[D]"), steps)


def read_export(
    path: Path,
    zone: ZoneInfo | None,
    catalogue: Catalogue,
    on_progress: Callable[[float], None] | None = None,
    person: str | None = None,
    column: str | None = None,
) -> Export:
    export, progress = Export(), files.Progress(on_progress)
    with files.opened(path, progress) as found:
        wanted = {reader: own for reader in READERS if (own := [file for file in found if reader.wants(file)])}
        progress.total = sum(file.size for own in wanted.values() for file in own)
        for reader, own in wanted.items():
            reading = Reading(zone, person, column)
            hours = by_hour(tabled(reader.read(own, reading), reading), reading)
            export.workouts += _events(reading, catalogue)
            if len(hours.hour) or reading.workouts:
                export.parts.append(Part(reader.NAME, reading.clock, hours))
            export.profile |= _acceptable(reading.profile)
            export.skipped += reading.skipped
            export.remarks += reading.remarks
        if any(len(part.hours.hour) for part in export.parts):
            return export
        summaries = any(_SUMMARIES.search(f"{each.name}\n".encode() + each.head[:500].lower()) for each in found)
        typed = [file for file in found if sheets.wants(file)]
        if len(typed) == 1 and not wanted and (len(found) == 1 or not summaries):
            table = sheets.read(typed[0], zone)
            return Export(typed=table.days, skipped=Counter(table.skipped))
    if summaries or export.skipped[DAILY_TOTAL]:
        raise InputError(f"{path} holds only daily totals; {NO_TOTALS}. Import the whole export, if this is a part")
    if export.workouts:
        return export
    if wanted:
        raise InputError(f"{path} is from {next(iter(wanted)).NAME}, but holds no steps; import the whole export")
    if typed:
        raise InputError(f"{path} is no export that PriPro knows, and holds {len(typed)} tables; import one at a time")
    raise InputError(
        f"{path} is in no format that PriPro knows. Import an export from {', '.join(each.NAME for each in READERS)},"
        " or a CSV or XLSX table with a steps column and the date and time"
    )


def _events(reading: Reading, catalogue: Catalogue) -> Iterator[Event]:
    for start, offset, minutes, activity in reading.workouts:
        if np.isnan(offset):
            offset = reading.offset_at(start)
        if not 1 <= minutes <= HOURS * 60:
            reading.skipped["a workout of under a minute or over a day"] += 1
            continue
        try:
            name = catalogue.find(activity).name
        except InputError:
            reading.skipped["a workout of a kind that the catalogue lacks"] += 1
            continue
        yield Event(datetime(1970, 1, 1) + timedelta(seconds=int(start + offset)), "done", name, round(minutes, 1))


def _acceptable(profile: Mapping[str, str]) -> dict[str, str]:
    kept = {}
    for key, text in profile.items():
        with suppress(InputError):
            if (value := parse(key, text)[1]) is not None:
                kept[key] = f"{round(value, 2):g}" if isinstance(value, float) else str(value)
    return kept
