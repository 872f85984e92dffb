"""Days that can be trusted, and the workout features of the first paper. A gap is unknown, never zero."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pripro_common.arrays import Floats
from pripro_common.person import HOURS, Days, Person
from pripro_common.tasks.goal_features import HISTORY_DAYS, MIN_DAY_STEPS

MAX_HOUR_STEPS = 15_000
"""250 a minute, for the whole hour."""
LONG_WALK_HOUR, LONG_WALK_DAY = 9000, 50_000
"""Anyone may walk this much, whatever their habit."""
OUTLIER_FACTOR = 4
FULL_WEAR_MINUTES = 600
WORKOUT_HOUR_STEPS = 2000
CADENCE = 100
"""Steps a minute of a moderate walk, which is about 3 MET."""
WALK_MET = 3


class Features(NamedTuple):
    """Of the last 56 clean days. None means unknown. A workout is a run of hours with 2,000 steps or more in each."""

    daily_steps: float | None = None
    mean_hour: float | None = None
    """The mean time of day at which steps are taken."""
    workouts: int | None = None
    workout_rate: float | None = None
    """Workouts a day."""
    workout_minutes: float | None = None
    workout_minutes_spread: float | None = None
    workout_calories: float | None = None
    """Gross kcal of a workout."""
    workout_calories_spread: float | None = None


def clean(days: Days) -> Days:
    """Without sparse or absurd days, and with NaN for hours that were not worn or cannot be true.

    Give it finished days only: a day in progress looks sparse.
    """
    if not len(days):
        return days
    unworn = (days.wear_minutes == 0) & (days.steps == 0)
    steps = np.where((days.steps >= 0) & (days.steps <= MAX_HOUR_STEPS) & ~unworn, days.steps, np.float32("nan"))
    peaks = np.fmax(steps, 0).max(axis=1)
    steps[steps > max(LONG_WALK_HOUR, OUTLIER_FACTOR * _quantile(peaks[peaks > 0], 0.75))] = np.nan

    # Some sources leave out an idle hour and others write 0 when not worn, so only hours with steps show coverage.
    totals, hours = np.nansum(steps, axis=1), (steps > 0).sum(axis=1)
    recorded = totals >= MIN_DAY_STEPS
    usual_total, usual_hours = _quantile(totals[recorded], 0.5), _quantile(hours[recorded], 0.5)
    worn = np.nansum(days.wear_minutes, axis=1) >= FULL_WEAR_MINUTES
    sparse = (hours < usual_hours / 2) & (totals < usual_total / 2) & ~worn
    absurd = totals > max(LONG_WALK_DAY, OUTLIER_FACTOR * usual_total)
    return replace(days, steps=steps)[recorded & ~sparse & ~absurd]


def features(person: Person) -> Features:
    days = clean(person.days)[-HISTORY_DAYS:]
    if not len(days):
        return Features()
    active = days.steps >= WORKOUT_HOUR_STEPS
    starts = np.diff(active.astype(int), prepend=0) > 0
    workout = starts.cumsum().reshape(starts.shape)[active] - 1
    minutes = np.minimum(days.steps[active] / CADENCE, 60)
    estimated = WALK_MET * (person.profile.weight_kg or np.nan) * days.steps[active] / CADENCE / 60
    calories = np.where(np.isnan(days.calories[active]), estimated, days.calories[active])
    hourly = np.fmax(days.steps, 0).mean(axis=0)
    return Features(
        float(hourly.sum()),
        float(hourly @ (np.arange(HOURS) + 0.5) / hourly.sum()),
        int(starts.sum()),
        float(starts.sum() / len(days)),
        *_mean_and_spread(np.bincount(workout, minutes).astype(float)),
        *_mean_and_spread(np.bincount(workout, calories).astype(float)),
    )


def _quantile(values: Floats, level: float) -> float:
    return float(np.sort(values)[int(level * (len(values) - 1))]) if len(values) else 0.0


def _mean_and_spread(values: Floats) -> tuple[float | None, float | None]:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None, float(known.std(ddof=1)) if len(known) > 1 else None
