"""The shape of a day: the share of its steps in each hour, its spline, and its name."""

import numpy as np

from pripro_common.arrays import Floats, Integers
from pripro_common.person import HOURS, Days

NAMES = "morning", "afternoon", "evening", "uniform"
PARTS = 0, 12, 17, HOURS
"""The hours at which morning, afternoon and evening begin and end."""
TYPICAL = np.array([6, 3, 2, 2, 3, 8, 20, 38, 52, 60, 66, 70, 76, 72, 70, 70, 72, 74, 70, 60, 45, 32, 19, 10]) / 1000
"""A round, public guess at how people in general spread their steps."""
STANDS_OUT = 1.25


def hourly_shares(days: Days) -> Floats:
    """(days, 24), of clean days. Only recorded steps count."""
    steps = np.fmax(days.steps, 0, dtype=np.float64)
    return np.asarray(steps / steps.sum(axis=1, keepdims=True))


def kind_of(shares: Floats) -> Integers:
    """The position in NAMES: the part of the day that holds a quarter more than is typical, if one does."""
    ratios = np.add.reduceat(shares, PARTS[:-1], axis=-1) / np.add.reduceat(TYPICAL, PARTS[:-1])
    return np.where(ratios.max(axis=-1) >= STANDS_OUT, ratios.argmax(axis=-1), len(NAMES) - 1)
