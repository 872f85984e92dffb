"""How a person usually spreads a day's steps."""

from typing import NamedTuple

import numpy as np

from pripro_common.arrays import Floats, Model
from pripro_common.cleaning import clean
from pripro_common.day_curves import NAMES, TYPICAL, hourly_shares, kind_of
from pripro_common.person import Person


class Pattern(NamedTuple):
    name: str
    """morning, afternoon, evening or uniform."""
    shares: Floats
    """(24,): the expected share of the day's steps in each hour."""
    own: float
    """How much of it is the person's own history, from 0 to 1."""


def usual_day(person: Person, weekday: int, groups_model: Model | None) -> Pattern:
    """Monday is 0. `person.days` must hold finished days only."""
    days = clean(person.days)
    age = (days.dates[-1:] - days.dates).astype(float)
    weights = 0.5 ** (age / 42) * (0.4 + 0.6 * ((days.weekdays >= 5) == (weekday >= 5)) + (days.weekdays == weekday))
    shares = (weights @ hourly_shares(days) + 4 * TYPICAL) / (weights.sum() + 4)
    return Pattern(NAMES[kind_of(shares)], shares / np.sum(shares), float(weights.sum() / (weights.sum() + 4)))
