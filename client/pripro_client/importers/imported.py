"""What an import did, in the owner's words."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np

from pripro_client.diary import Event
from pripro_client.importers.exports import Export
from pripro_client.store import Added


@dataclass(frozen=True)
class Imported:
    export: Export
    hours: Added
    new_workouts: int
    offers: dict[str, str]
    """Profile values in the export that the owner has not set, as `Home.set_profile` takes them."""

    def lines(self) -> list[str]:
        export, days, (new, changed, unchanged) = self.export, self.export.days, self.hours
        dates = f", from {days.dates[0]} to {days.dates[-1]}" if len(days) else ""
        return [
            f"Source: {export.source}.",
            f"Read {np.nansum(days.steps, dtype=float):,.0f} steps{dates}.",
            f"Hours: {new:,} new, {changed:,} replaced, {unchanged:,} already there.",
            *[f"Workouts: {len(export.workouts):,}, of which {self.new_workouts:,} new."] * bool(export.workouts),
            *(f"Skipped {count:,}: {why}." for why, count in export.skipped.items()),
            *export.remarks,
        ]


def new_workouts(workouts: Iterable[Event], diary: Iterable[Event]) -> list[Event]:
    """Less those that overlap one of the same activity: two apps may record a run, and the owner may have logged it."""
    known: dict[tuple[str, date], list[Event]] = defaultdict(list)
    for event in diary:
        if event.kind == "done":
            known[event.activity, event.time.date()].append(event)
    new = []
    for workout in sorted(workouts):
        same = known[workout.activity, workout.time.date()]
        if not any(each.time < _end(workout) and workout.time < _end(each) for each in same):
            same.append(workout)
            new.append(workout)
    return new


def _end(event: Event) -> datetime:
    return event.time + timedelta(minutes=event.minutes or 0)
