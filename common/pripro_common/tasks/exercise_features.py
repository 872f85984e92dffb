"""What the RBM reads of a person. The constants are round, public guesses that centre and scale each feature."""

import math
from typing import NamedTuple

import numpy as np

from pripro_common.arrays import Floats
from pripro_common.person import Profile
from pripro_common.tasks.groups import MAX_GROUPS

TRAITS = 8
"""The first of the conditions, which also reach the activities directly. The very first is always 1."""
CONDITIONS = TRAITS + 7 + MAX_GROUPS
AGES = 12, 16, 21, 32, 50, 75
AGE_CURVES = (-1.2, -0.9, -0.3, 0.4, 1.1, 1.7), (1.1, 0, -1.3, -1.1, 0, 1.7), (-1.3, 0.7, 0.9, -0.7, -0.9, 1.1)
"""Three ways in which tastes may vary with age, at those ages: steadily, with one turn, and with two."""
TYPICAL_BMR = {"female": 1400, "male": 1750}
_BREADTH, _CALORIES = 6, 9
"""The conditions that depend on the history."""


class Inputs(NamedTuple):
    """A row for each history."""

    known: Floats
    """(rows, activities): 1 for those that the person does."""
    conditions: Floats
    """(rows, CONDITIONS)."""
    scores: Floats
    """(rows, 2, activities): similarity and preference from the cube, or zeros."""


def basal_rate(profile: Profile) -> float | None:
    """BMR in kcal a day, by the Mifflin-St Jeor equation."""
    if profile.weight_kg is None or profile.height_cm is None or profile.age is None:
        return None
    offset = {"female": -161, "male": 5}.get(profile.gender or "", -78)
    return 10 * profile.weight_kg + 6.25 * profile.height_cm - 5 * profile.age + offset


def calorie_need(profile: Profile, sessions: float) -> float | None:
    """BMR times the usual activity factor, from 1.2 with no sessions to 1.725 with sixty."""
    rate = basal_rate(profile)
    return None if rate is None else rate * (1.2 + 0.525 * min(sessions / 60, 1))


def conditions(profile: Profile, done: Floats, sessions: Floats, group: int | None) -> Floats:
    """A row for each history, of `done` of the study's activities. Unknown is 0, which stands for the average."""
    gender = {"female": -1, "male": 1}.get(profile.gender or "", 0)
    age, bend, youth = (0, 0, 0) if profile.age is None else (np.interp(profile.age, AGES, y) for y in AGE_CURVES)
    typical = TYPICAL_BMR.get(profile.gender or "", 1575)
    usual = [
        1,
        age,
        gender,
        age * gender,
        bend,
        youth,
        0.2 * age,
        1.5 * _around(profile.body_mass_index, 25 + 2 * age, 7),
        _around(basal_rate(profile), typical, 300),
        0,
        _around(profile.resting_hr, 72, 15),
        _around(profile.vo2max, 40, 12),
        profile.smoking == "current",
        any((profile.asthma, profile.copd, profile.diabetes, profile.hypertension, profile.heart_disease)),
        any((profile.stroke, profile.arthritis, profile.walking_aid, profile.pregnant)),
        *(group == each for each in range(MAX_GROUPS)),
    ]
    rows = np.tile(np.array(usual, np.float32), (len(done), 1))
    rows[:, _BREADTH] += [1.5 * _around(math.log(each + 0.5), 1, 0.8) for each in done.tolist()]
    rows[:, _CALORIES] += [_around(calorie_need(profile, each), 1.4 * typical, 600) for each in sessions.tolist()]
    return rows


def _around(value: float | None, middle: float, spread: float) -> float:
    return 0 if value is None else math.tanh((value - middle) / spread)
