"""How much, and when, a synthetic person walks."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pripro_common.arrays import Floats, Integers
from pripro_common.person import HOURS, Days

FIRST_MONDAY = np.datetime64("2024-03-04")
PERSISTENCE = 0.6
"""The share of a day's form that carries over to the next."""
MAX_HOURLY_STEPS = 9000
STEPS_A_MINUTE = 70


def _rhythm(wakes: int, *peaks: tuple[float, float, float]) -> Floats:
    """Each hour's share of a day's steps: 17 waking hours, with (hour, width, height) peaks."""
    hours = np.arange(HOURS)
    bumps = [height * np.exp(-0.5 * ((hours - hour) / width) ** 2) for hour, width, height in peaks]
    weights = (1 + np.sum(bumps, axis=0)) * ((hours - wakes) % HOURS < 17)
    return np.asarray(weights / weights.sum())


_DAY_OFF = _rhythm(8, (11.5, 2, 2.5), (16, 2, 2))
_NIGHT_SHIFT = _rhythm(14, (22, 1.5, 3), (2, 2.5, 3))
_RHYTHMS = {
    "morning": _rhythm(5, (7.5, 1.4, 7)),
    "afternoon": _rhythm(7, (14, 1.8, 5)),
    "evening": _rhythm(7, (19.5, 1.4, 7)),
    "uniform": _rhythm(6, (13, 5, 1.5)),
    "commuter": _rhythm(6, (8, 0.6, 7), (12.5, 0.6, 3), (17.5, 0.7, 7)),
    "shift": _rhythm(5, (9.5, 2.8, 4)),
}
_WORKING_AGE_ODDS = np.log([0.15, 0.12, 0.2, 0.15, 0.28, 0.1])
_RETIRED_ODDS = np.log([0.36, 0.26, 0.08, 0.27, 0.02, 0.01])
_SLOWED_BY = {"copd": 0.2, "diabetes": 0.08, "heart_disease": 0.15, "stroke": 0.2, "arthritis": 0.1, "walking_aid": 0.4}


@dataclass(frozen=True, slots=True)
class Habit:
    rhythm: str
    daily_steps: float


def draw_habit(rng: np.random.Generator, facts: Mapping[str, Any]) -> Habit:
    log_odds = _RETIRED_ODDS if facts["age"] >= 65 else _WORKING_AGE_ODDS
    rhythm = list(_RHYTHMS)[np.argmax(log_odds + rng.gumbel(size=len(log_odds)))]
    vigour = (
        0.012 * (facts["vo2max"] - 35)
        - 0.008 * max(facts["age"] - 55, 0)
        - 0.012 * max(facts["bmi"] - 27, 0)
        - sum(loss for condition, loss in _SLOWED_BY.items() if facts[condition])
    )
    return Habit(rhythm, min(max(rng.lognormal(np.log(8500) + vigour, 0.33), 1800), 20_000))


def draw_days(rng: np.random.Generator, facts: Mapping[str, Any], habit: Habit, count: int) -> Days:
    """`count` days in a row from any weekday, less those on which the phone was left behind."""
    days = rng.integers(7) + np.arange(count)
    expected = _expected_steps(rng, habit, days)
    # Walking comes in bursts: most hours fall short of their mean, and some days have one long walk.
    steps = expected * rng.gamma(1.6, 0.88 / 1.6, expected.shape)
    walks = rng.random(expected.shape) < 0.4 * expected / habit.daily_steps
    steps[walks] += rng.gamma(4, 0.075 * habit.daily_steps, walks.sum())
    steps = np.minimum(steps, MAX_HOURLY_STEPS).round()

    worn = np.where(expected > 0, 60.0, 0.0)  # Nothing is worn in bed.
    still = np.maximum(worn - steps / STEPS_A_MINUTE, 0)
    sedentary = still * np.exp(-rng.uniform(0.04, 0.16) * rng.random(steps.shape) * steps**0.3)
    resting_calories = facts["weight_kg"] * 0.9
    calories = resting_calories + steps * facts["weight_kg"] * 0.00055
    records = np.array([steps, worn, sedentary, calories], np.float32).round()

    carelessness = rng.beta(1.2, 12)
    since_gap = np.arange(HOURS) - rng.integers(HOURS, size=(count, 1))
    gap_hours = rng.integers(1, 7, (count, 1)) * (rng.random((count, 1)) < 2 * carelessness)
    records[:, (since_gap >= 0) & (since_gap < gap_hours)] = np.nan
    carried = rng.random(count) > carelessness / 2
    carried[0] = True
    return Days(FIRST_MONDAY + days[carried], *records[:, carried])


def _expected_steps(rng: np.random.Generator, habit: Habit, days: Integers) -> Floats:
    """(days, 24), for days counted from a Monday."""
    usual = _RHYTHMS[habit.rhythm]
    if habit.rhythm == "shift":
        turn = (days[:, None] + rng.integers(8)) % 8  # Three earlies, two nights, three days off.
        shares = np.where(turn < 3, usual, np.where(turn < 5, _NIGHT_SHIFT, 0.75 * _DAY_OFF))
    else:
        weekend = _DAY_OFF if habit.rhythm == "commuter" else (usual + _DAY_OFF) / 2
        shares = np.where(days[:, None] % 7 < 5, usual, weekend * rng.lognormal(-0.12, 0.25))
    own_clock = (np.arange(HOURS) - rng.integers(-1, 2)) % HOURS
    quirks = rng.lognormal(-0.03, 0.25, HOURS)

    form = rng.normal(0, rng.uniform(0.1, 0.28), len(days)).tolist()
    for day in range(1, len(form)):
        form[day] += PERSISTENCE * form[day - 1]
    return np.asarray(shares[:, own_clock] * quirks * habit.daily_steps * np.exp(form)[:, None])
