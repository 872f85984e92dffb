"""Spreads a shortfall of steps over the hours left, as a finite-horizon linear-quadratic regulator.

The state x is the shortfall and the control u the extra steps in an hour: x' = x − u. The cost is
Σ (waiting·x² + effort·u²) + FINAL·x² at the end of the day.
"""

import numpy as np

from pripro_common.arrays import Floats

WAITING = 0.02
"""A slight wish to catch up sooner, since the day's last hours may not go to plan."""
FINAL = 1e7


def gains(efforts: Floats, waiting: float = WAITING, final: float = FINAL) -> Floats:
    """Each hour's u / x, by the Riccati recursion."""
    found, to_go = np.empty(len(efforts)), final
    for hour in reversed(range(len(efforts))):
        found[hour] = to_go / (efforts[hour] + to_go)
        to_go = waiting + to_go * (1 - found[hour])
    return found


def spread(shortfall: float, efforts: Floats, least: Floats, most: Floats) -> Floats:
    """The extra steps in each hour, within its limits; fewer steps if the shortfall is negative.

    An hour that hits its limit is fixed there, and the regulator runs again over the others.
    """
    extra, free = np.zeros(len(efforts)), most > least
    while free.any():
        gain = gains(efforts[free])
        left = (shortfall - extra[~free].sum()) * np.cumprod(np.r_[1, 1 - gain[:-1]])
        extra[free] = gain * left
        beyond = (extra < least) | (extra > most)
        if not beyond.any():
            break
        extra, free = np.clip(extra, least, most), free & ~beyond
    return extra
