"""The shape of a day: the share of its steps in each hour, its spline, and its name."""

from typing import NamedTuple

import numpy as np

from pripro_common.arrays import Floats, Integers
from pripro_common.person import HOURS, Days

NAMES = "morning", "afternoon", "evening", "uniform"
PARTS = 5, 12, 17
"""The hours at which morning, afternoon and evening begin. Each holds about a third of most people's steps."""
STANDS_OUT = 0.42
WEEKEND = np.arange(7) >= 5
_WORKDAY = 8, 4, 2, 2, 3, 8, 22, 42, 55, 60, 63, 65, 70, 67, 62, 60, 65, 70, 72, 68, 55, 38, 25, 14
_FREE_DAY = 14, 8, 5, 3, 3, 4, 10, 22, 38, 52, 66, 73, 76, 78, 76, 72, 68, 65, 65, 62, 52, 40, 29, 19
TYPICAL = np.where(WEEKEND[:, None], _FREE_DAY, _WORKDAY) / 1000
"""(7, 24): round, public figures for how people in general spread their steps."""

HALF_LIFE_DAYS = 28
SAME_WEEKDAY, OTHER_KIND = 1.6, 0.4
"""A day's weight, where another day of the same kind (workday or weekend) has 1."""
OTHER_KIND_DAYS = 3
"""Days of the other kind never weigh more than this together, so a distinct weekend comes through."""
USUAL_SCATTER, SCATTER_DAYS = 0.07, 3
"""How far one day is from a person's habit, as a squared distance, and how many days that guess counts for."""
BETWEEN_PEOPLE = 0.03
"""How far a person's habit is from the typical day, likewise."""
SHARP_DETAIL = 0.008
"""The same for the part of a habit that smoothing would remove."""
KNOT_HOURS = 3


class Habit(NamedTuple):
    """What a person's own days say about each weekday."""

    shares: Floats
    """(7, 24)."""
    doubt: Floats
    """(7, 1): the expected squared error of `shares`. It is small for long or regular histories."""

    @property
    def own(self) -> Floats:
        """(7, 1): how far to trust it over what is true of other people."""
        return BETWEEN_PEOPLE / (BETWEEN_PEOPLE + self.doubt)


def habit(days: Days) -> Habit:
    """Of at least one clean day. Recent days weigh more, as do those of the same kind and the same weekday."""
    shares, weekdays = hourly_shares(days), days.weekdays
    recency = 0.5 ** ((days.dates[-1] - days.dates).astype(float) / HALF_LIFE_DAYS)
    alike = WEEKEND[:, None] == WEEKEND[weekdays]
    others = OTHER_KIND * recency * ~alike
    others /= 1 + others.sum(axis=1, keepdims=True) / OTHER_KIND_DAYS
    weights = others + recency * np.where(np.arange(7)[:, None] == weekdays, SAME_WEEKDAY, alike)
    weights /= weights.sum(axis=1, keepdims=True)
    mean = weights @ shares
    count = 1 / (weights**2).sum(axis=1)
    scatter = weights @ (shares**2).sum(axis=1) - (mean**2).sum(axis=1)
    variance = (count * scatter + SCATTER_DAYS * USUAL_SCATTER) / (count - 1 + SCATTER_DAYS)
    return Habit(mean, (variance / count)[:, None])


def hourly_shares(days: Days) -> Floats:
    """(days, 24), of clean days. Only recorded steps count."""
    steps = np.fmax(days.steps, 0, dtype=np.float64)
    return np.asarray(steps / steps.sum(axis=1, keepdims=True))


def spline(knots: Integers, amounts: Floats, weekday: int) -> Floats:
    """Spreads over the hours the `amounts` (..., knots) that fall between one knot and the next, the first at hour 0.

    The cumulative curve is a monotone cubic, so it never decreases and meets every knot. Time runs as the typical
    day's steps do, which keeps a morning's steps out of the night before it.
    """
    from scipy.interpolate import PchipInterpolator

    clock = _cumulative(TYPICAL[weekday])
    curve = PchipInterpolator(clock[[*knots, HOURS]], _cumulative(amounts), axis=-1)
    return np.asarray(np.diff(curve(clock)).clip(0))  # Rounding may leave a flat stretch just below zero.


def smooth(shares: Floats, weekday: int) -> Floats:
    """The mean of the splines with a knot every third hour, wherever the knots begin."""
    choices = (np.union1d(0, np.arange(first, HOURS, KNOT_HOURS)) for first in range(KNOT_HOURS))
    return np.asarray(np.mean([spline(knots, np.add.reduceat(shares, knots), weekday) for knots in choices], axis=0))


def parts_of(shares: Floats) -> Floats:
    """(..., 3): the shares of morning, afternoon and evening."""
    return np.add.reduceat(shares, PARTS, axis=-1)


def kind_of(shares: Floats) -> Integers:
    """The position in NAMES: the largest part of the day, if it stands out."""
    parts = parts_of(shares)
    return np.where(parts.max(axis=-1) >= STANDS_OUT, parts.argmax(axis=-1), NAMES.index("uniform"))


def _cumulative(amounts: Floats) -> Floats:
    return np.insert(np.cumsum(amounts, axis=-1), 0, 0, axis=-1)
