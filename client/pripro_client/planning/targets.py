"""Hourly targets: the person's own pattern, re-planned when the day goes differently."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from pripro_client.planning import lqr
from pripro_client.planning.habits import TEN_MINUTE_WALK
from pripro_common.arrays import Floats, Integers
from pripro_common.person import HOURS

UNLIKELY = 0.5
"""Below this chance of reaching the goal, any shortfall is re-planned."""
ON_PLAN, FAR_BEHIND, WELL_AHEAD = 0.01, 0.05, 0.1
"""Shares of the goal."""
STRETCH = 1.25
"""A goal that replaces one out of reach asks for this much of the person's usual steps."""


class Status(StrEnum):
    ON_TRACK = "on_track"
    BEHIND = "behind"
    AHEAD = "ahead"
    REACHED = "reached"
    OUT_OF_REACH = "out_of_reach"


@dataclass(frozen=True)
class Rhythm:
    """One person's kind of day. Arrays are (24,)."""

    shares: Floats
    """Of the day's steps."""
    limits: Floats
    total: float
    """The steps of a usual day."""


@dataclass(frozen=True)
class Targets:
    steps: Integers
    """(24,), and 0 for the hours that are over."""
    status: Status
    shortfall: int
    """Against the morning's plan. Negative if ahead."""
    aim: int
    """The goal, or a reachable one in its place."""
    assumed: int
    """Steps that are counted for the hours of which nothing is known."""


def plan_targets(rhythm: Rhythm, goal: int, walked: float, hour: float, chance: float, silent: Floats) -> Targets:
    """For the rest of a day that has had `walked` steps by `hour`, which may have a fraction.

    `silent` is the share of each past hour of which nothing is known. That time is taken to have gone to plan.
    """
    left = np.clip(np.arange(1, HOURS + 1) - hour, 0, 1)
    limits = np.floor(rhythm.limits * left)
    efforts = 1 / (rhythm.shares + 0.002)  # Steps come easiest when the person walks anyway.
    whole_day = _following(rhythm, goal, efforts)
    morning, done = np.minimum(whole_day * left, limits), walked + float(whole_day @ silent)
    shortfall = goal - done - morning.sum()
    status = Status.REACHED if walked >= goal else _status(goal, shortfall, done + limits.sum(), chance)
    aim = goal
    if status is Status.OUT_OF_REACH:
        usual = rhythm.total * (rhythm.shares * left).sum()
        possible = min(limits.sum(), max(STRETCH * usual, usual + TEN_MINUTE_WALK))
        aim = int(max(done, (done + possible) // 100 * 100))
    change = 0 if status is Status.ON_TRACK else max(aim - done, 0) - morning.sum()
    steps = morning + lqr.spread(change, efforts / np.maximum(left, 1e-3), -morning, limits - morning)
    # Rounding the running total keeps the sum.
    whole = np.minimum(np.diff(np.rint(steps.cumsum()), prepend=0), limits)
    return Targets(np.maximum(whole, 0).astype(np.int64), status, round(shortfall), aim, round(done - walked))


def _following(rhythm: Rhythm, goal: int, efforts: Floats) -> Floats:
    """The whole day's targets. What an hour cannot hold goes to the others."""
    steps = np.minimum(goal * rhythm.shares, rhythm.limits)
    return steps + lqr.spread(goal - steps.sum(), efforts, -steps, rhythm.limits - steps)


def _status(goal: int, shortfall: float, possible: float, chance: float) -> Status:
    if round(possible) < goal:
        return Status.OUT_OF_REACH
    if shortfall > goal * (ON_PLAN if chance < UNLIKELY else FAR_BEHIND):
        return Status.BEHIND
    return Status.AHEAD if -shortfall > goal * WELL_AHEAD else Status.ON_TRACK
