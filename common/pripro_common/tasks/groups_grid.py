"""The public micro-clusters: a grid over six measures of a person, which no data shapes.

Each measure is mapped onto 0 to 1 by round, public guesses at its quantiles, and each axis is cut evenly.
"""

import math
from typing import NamedTuple

import numpy as np

from pripro_common.arrays import Floats, Integers
from pripro_common.cleaning import features
from pripro_common.person import Person


class Axis(NamedTuple):
    quantiles: tuple[float, ...]
    weight: float
    """Its part in the distance between two people."""
    low: str
    high: str


AXES = {
    "age": Axis((10, 20, 33, 48, 63, 85), 1.45, "younger", "older"),
    "gender": Axis((0, 1), 1.1, "mostly women", "mostly men"),
    "bmi": Axis((17, 23, 26.5, 31, 42), 0.45, "lower BMI", "higher BMI"),
    "steps": Axis((1000, 4500, 7500, 10_500, 18_000), 1.2, "fewer steps", "more steps"),
    "hour": Axis((11, 13, 14, 15, 17), 0.65, "walk earlier", "walk later"),
    "sessions": Axis((0, 8, 20, 40, 100), 0.55, "fewer activity sessions", "more activity sessions"),
}
PROFILE_AXES = 3
"""The first axes, which a newcomer already has."""
UNKNOWN = 0.45
"""Near the middle, and on no cell's edge."""
PEOPLE_PER_CELL = 16
REFINEMENTS = "age", "gender", "steps", "sessions", "age", "steps", "hour", "bmi", "age", "sessions", "age"
"""The axes that gain a level, one after another, as the cohort grows."""


def grid_shape(participants: int) -> tuple[int, ...]:
    """The levels on each axis: as many as leave a usual cell above the noise, and at least four cells."""
    shapes = [tuple(1 + REFINEMENTS[:used].count(axis) for axis in AXES) for used in range(2, len(REFINEMENTS) + 1)]
    return max((shape for shape in shapes if math.prod(shape) * PEOPLE_PER_CELL <= participants), default=shapes[0])


def place(person: Person) -> Floats:
    """Where the person is on each axis, from 0 to 1."""
    habits = features(person)
    monthly_workouts = None if habits.workout_rate is None else 30 * habits.workout_rate
    measures = (
        person.profile.age,
        {"female": 0, "male": 1}.get(person.profile.gender or ""),
        person.profile.body_mass_index,
        habits.daily_steps,
        habits.mean_hour,
        sum(row.count for row in person.activities) or monthly_workouts,
    )
    return np.array([_rank(value, axis) for value, axis in zip(measures, AXES.values(), strict=True)], np.float32)


def cell_of(person: Person, shape: tuple[int, ...]) -> int:
    return int(np.ravel_multi_index(tuple((place(person) * shape).astype(int)), shape, mode="clip"))


def corners(shape: tuple[int, ...]) -> Integers:
    """Each cell's level on each axis, (cells, axes)."""
    return np.indices(shape).reshape(len(shape), -1).T


def _rank(value: float | None, axis: Axis) -> float:
    if value is None:
        return UNKNOWN
    return float(np.interp(value, axis.quantiles, range(len(axis.quantiles)))) / (len(axis.quantiles) - 1)
