"""How popular each activity is. The table says so three times, and liars cannot cheaply forge all three.

It is on the diagonal, against the constant, and against other activities. A square is never negative, so no lie lowers
the first. But a lie that raises it must also pay for the other two, or the readings disagree.
"""

import math
from typing import NamedTuple

import numpy as np

from pripro_common.arrays import Floats
from pripro_common.tasks.cube_layout import Layout

LEADERS = 14
"""The activities with the largest diagonals, whose medians put the three readings on one scale."""
USUAL_DIRECT, USUAL_PAIRED = 2.0, 2.5
"""The usual ratio of the second and of the third reading to the diagonal."""
PRIOR = 3.0
"""Those usual values weigh as much as a diagonal of this many standard deviations of the noise."""
HONEST_SPREADS = 0.12, 0.2, 0.18
"""How far each reading strays from the truth with no liars, as a share of it."""
SPOILT = 2.0
"""A reading is doubted by this many times its median error among the leaders."""
MARGIN = 2.0
"""Standard deviations of the noise by which readings get the benefit of the doubt."""
AGREEMENT = 1.12
"""Readings agree up to this ratio."""
SEVERITY = 4.0
"""Beyond it, popularity falls by this power of their ratio."""
LEAST_BELIEVED = 0.8
"""But never below this share of the diagonal, or liars could sink a favourite just by making its readings disagree."""
FLOOR_POWER = 0.45
"""Above the fourth largest diagonal, that floor grows only by this power, so a forged diagonal gains little."""


class Popularity(NamedTuple):
    """Arrays are (activities,)."""

    means: Floats
    breadth: float
    """A mean's usual ratio to the mean square."""
    pairing: float
    """A pair's usual ratio to the product of its means."""
    paired: Floats
    """The means that would best explain the cells of pairs."""
    credit: Floats
    """From 0 to 1: how much to believe of all else that the table says of the activity."""


def read_popularity(means: Floats, variances: Floats, claimed: Floats, layout: Layout, *, wary: bool) -> Popularity:
    """`means` is the square table of unweighted values, and `claimed` its activities' diagonal before screening."""
    readings, noises, breadth, pairing = _readings(means, variances, layout)
    precisions = 1 / (noises**2 + np.outer(HONEST_SPREADS, readings[0]) ** 2)
    found = softly_positive(np.average(readings, axis=0, weights=precisions), (noises**-2).sum(axis=0) ** -0.5) + 1e-4
    credit = np.ones(len(found))
    if wary:
        least, most = (np.maximum(each, 1e-5) for each in (readings - MARGIN * noises, readings + MARGIN * noises))
        found = np.minimum(found, AGREEMENT * most[0] + 1e-4)
        found *= np.minimum(AGREEMENT * most.min(axis=0) / least.max(axis=0), 1) ** SEVERITY
        size = np.maximum(breadth * claimed - MARGIN * noises[0], 1e-4)
        floor = LEAST_BELIEVED * size * np.minimum(_nth(size, 4) / size, 1) ** (1 - FLOOR_POWER)
        found = np.maximum(found, floor)
        credit = np.minimum(AGREEMENT * found / least.max(axis=0), 1)
    paired = np.clip(found, readings[2] - noises[2], readings[2] + noises[2])
    return Popularity(found, breadth, pairing, paired, credit)


def softly_positive(values: Floats, width: Floats) -> Floats:
    return np.asarray(np.logaddexp(0, values / width) * width)


def _readings(means: Floats, variances: Floats, layout: Layout) -> tuple[Floats, Floats, float, float]:
    """The readings (3, activities), their standard deviations, and the breadth and pairing that scale them."""
    activities, constant = layout.activities, layout.constant
    squares, direct = means.diagonal()[activities], means[activities, constant]
    noise, sizes = variances[0, 0] ** 0.5, np.maximum(squares, 0)
    # Capped, so that no few activities decide who is popular.
    partners = np.minimum(sizes, max(_nth(sizes, 5), PRIOR * noise))
    others = partners @ sizes - partners * sizes + 1e-9
    paired = (means[activities, activities] @ partners - squares * partners) / others
    paired_noise = noise * np.sqrt(np.maximum(partners @ partners - partners**2, 0) / 2 + 1e-9) / others
    leaders = np.argsort(-squares, kind="stable")[:LEADERS]

    def ratio(reading: Floats, usual: float) -> float:
        return float(np.median(((reading + usual * PRIOR * noise) / (sizes + PRIOR * noise))[leaders]))

    by_direct, by_paired = max(ratio(direct, USUAL_DIRECT), 0.2), min(max(ratio(paired, USUAL_PAIRED), 0.3), 20)
    breadth = math.sqrt(np.clip(1 + by_paired, 1.7, 9))
    scales = breadth / np.array([[1], [by_direct], [by_paired]])
    readings = scales * np.stack([squares, direct, paired])
    noises = scales * np.stack(np.broadcast_arrays(noise, variances[0, constant] ** 0.5, paired_noise))
    # A reading that is off for most leaders has been spoilt as a whole, and should not count against any one.
    spoilt = np.median(
        (np.abs(readings - readings[0]) - noises)[:, leaders] / (breadth * sizes[leaders] + noise), axis=1
    )
    noises = np.hypot(noises, SPOILT * np.outer(np.maximum(spoilt, 0), breadth * sizes))
    return readings, noises, breadth, by_paired / breadth**2


def _nth(values: Floats, place: int) -> float:
    """The value in that place from the top, or the last if there are too few."""
    return float(np.sort(values)[-place:][0])
