"""A mean and its 95% interval, from noisy sums over an unknown number of people."""

import math
from statistics import NormalDist
from typing import NamedTuple

Z = NormalDist().inv_cdf(0.975)
FEWEST_CONTRIBUTORS = 10
"""With fewer, a mean is too far from normal for the interval to hold."""
MOST_NOISE = 0.5 / Z
"""On a mean, whose range is from -1 to 1. With more, noise alone makes the interval half as wide as that range."""


class Noisy(NamedTuple):
    value: float
    noise: float
    """The standard deviation."""


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


def mean_interval(count: Noisy, total: Noisy, slack: Noisy, uploads: float) -> Interval | None:
    """For figures x from -1 to 1: `total` sums x, and `slack` sums 1 - x². None if noise drowns the mean.

    It is Fieller's interval, the means m for which total - m × count is no further from 0 than noise and sampling
    would explain.
    """
    from scipy.special import stdtrit

    people = min(count.value, uploads)
    if people < max(FEWEST_CONTRIBUTORS, total.noise / MOST_NOISE) or count.value <= Z * count.noise:
        return None
    mean = total.value / count.value
    # The variance between people is noisy too, so it is taken one standard error high.
    squares = 1 - (slack.value - math.hypot(slack.noise, count.noise)) / count.value
    variance = max(0.0, min(1.0, squares) - mean**2) * people / (people - 1)
    margin = (Z * total.noise) ** 2 + float(stdtrit(people - 1, 0.975)) ** 2 * people * variance
    a, b, c = count.value**2 - (Z * count.noise) ** 2, count.value * total.value, total.value**2 - margin
    root = math.sqrt(max(0.0, b**2 - a * c))
    low, high = (b - root) / a, (b + root) / a
    if low > 1 or high < -1:  # No honest people could give these sums.
        return None
    return Interval(*(min(1.0, max(-1.0, each)) for each in (mean, low, high)))
