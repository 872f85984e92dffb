"""The second level: which daily patterns each group has on each weekday.

For each weekday, a device marks the nearest of seven public curves. It does so in one of a few blocks of the grid,
since the groups are not known until the counts are published.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from pripro_common.arrays import Floats, Integers
from pripro_common.day_curves import NAMES, PARTS, TYPICAL, WEEKEND, habit, kind_of, parts_of, spline
from pripro_common.person import HOURS, Days
from pripro_common.tasks.groups_grid import AXES, corners, grid_shape
from pripro_common.tasks.groups_ward import cluster

REACH = 0.18
"""Enough that a weekend's late morning can still stand out."""
LEANS = REACH / 2 * np.array([(0, 0, 0), (2, -1, -1), (1, 1, -2), (-1, 2, -1), (-2, 1, 1), (-1, -1, 2), (1, -2, 1)])
"""What each public curve adds to the typical day's morning, afternoon and evening: a hexagon and its centre."""
PRIOR = np.array([0.4] + [0.1] * 6)
"""The share of people nearest to each curve, until the counts say otherwise."""
PEOPLE_PER_BLOCK = 150
MOST_BLOCKS = 12
BLOCK_AXES = "age", "steps", "hour", "gender"
"""Blocks keep these axes of the grid whole, in this order, as far as there are people for them."""
STAND_INS = 60


class DayPatterns(NamedTuple):
    """By group, weekday and name, in the order of NAMES."""

    curves: Floats
    """(groups, 7, 4, 24): hourly shares. Zero for a pattern that the group does not have."""
    shares: Floats
    """(groups, 7, 4): the part of the group that follows each."""


def marks_shape(participants: int) -> tuple[int, ...]:
    """The levels of blocks on each axis of the grid, then weekdays and curves."""
    grid, levels = dict(zip(AXES, grid_shape(participants), strict=True)), dict.fromkeys(AXES, 1)
    for axis in BLOCK_AXES:
        if math.prod(levels.values()) * grid[axis] <= min(participants // PEOPLE_PER_BLOCK, MOST_BLOCKS):
            levels[axis] = grid[axis]
    return *levels.values(), 7, len(LEANS)


def marks(days: Days, block: int, shape: tuple[int, ...]) -> Floats:
    """A 1 for each weekday, given at least one clean day."""
    found = habit(days)
    leans = parts_of(found.own * (found.shares - TYPICAL))
    marked = np.zeros((math.prod(shape[:-2]), *shape[-2:]))
    marked[block, range(7), np.linalg.norm(leans[:, None] - LEANS, axis=2).argmin(axis=1)] = 1
    return marked


@cache
def blocks_of(grid: tuple[int, ...], shape: tuple[int, ...]) -> Integers:
    """The block of each micro-cluster."""
    return np.asarray(np.ravel_multi_index(tuple(corners(grid).T), shape[:-2], mode="clip"))


def day_patterns(counts: Floats, noise: float, members: Floats) -> DayPatterns:
    """From the published marks, and each group's part of the cohort in each block, (groups, blocks)."""
    by_block = _denoised(counts.astype(np.float64).reshape(-1, 7, len(LEANS)), noise)
    by_group = np.tensordot(members / members.sum(axis=1, keepdims=True), by_block, 1)
    totals = np.zeros((len(members), 7, len(NAMES), HOURS))
    for group, weekday in np.ndindex(by_group.shape[:2]):
        weights = by_group[group, weekday]
        labels = _clusters(tuple(np.ceil(weights.round(6) * STAND_INS).astype(int)))
        for label in np.unique(labels):
            total = (weights * (labels == label)) @ _public_curves(weekday)
            totals[group, weekday, kind_of(total / total.sum())] += total
    shares = totals.sum(axis=3)
    return DayPatterns(totals / np.where(shares > 0, shares, 1)[..., None], shares)


def _denoised(counts: Floats, noise: float) -> Floats:
    """The share of each block's people at each curve. Where counts are few, blocks and weekdays borrow from the rest.

    It is the posterior mean if a share is PRIOR plus normal effects of the cohort, the block and the day.
    """
    people = np.repeat(np.maximum(counts.sum(axis=(1, 2)) / 7, 1), 7)
    rows = counts.reshape(len(people), -1)
    seen = (rows - rows.sum(axis=1, keepdims=True) * PRIOR) / people[:, None]
    days = 1 + 0.3 * (WEEKEND[:, None] == WEEKEND) + 0.05 * np.eye(7)
    covariance = np.kron(0.06**2 + 0.05**2 * np.eye(len(counts)), days)
    errors = np.diag((noise / people) ** 2 + 0.1 / people)
    shares = (PRIOR + covariance @ np.linalg.solve(covariance + errors, seen)).clip(1e-3, 1)
    return np.asarray((shares / shares.sum(axis=1, keepdims=True)).reshape(counts.shape))


def _clusters(people: tuple[int, ...]) -> Integers:
    """The cluster of each public curve, given how many stand-ins it has: at least one."""
    # As on the first level: a fixed stream, and a nudge that settles equal distances.
    rng = np.random.RandomState(0)
    centres = np.repeat(LEANS + rng.uniform(0, 1e-4, LEANS.shape), people, axis=0)
    spread = rng.uniform(-REACH / 2, REACH / 2, centres.shape)
    found = cluster(centres, centres + spread - spread.mean(axis=1, keepdims=True), len(NAMES))
    return np.asarray(found.labels[np.cumsum(people) - 1])


@cache
def _public_curves(weekday: int) -> Floats:
    """(7, 24). The night keeps its typical share."""
    knots = np.array([0, *PARTS])
    return spline(knots, np.add.reduceat(TYPICAL[weekday], knots) + np.pad(LEANS, ((0, 0), (1, 0))), weekday)
