"""Weighs one forecast against another, by how each fared on the person's earlier days."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pripro_common.arrays import Floats

MEMORY_DAYS = 90


@dataclass(frozen=True)
class TrackRecord:
    """What came true. Like the forecasts, both arrays are (variants, days, times of day)."""

    outcomes: Floats | NDArray[np.bool_]
    counted: NDArray[np.bool_]
    """The forecasts that are judged. An outcome that is not may be NaN."""

    def blend(self, own: Floats, other: Floats, prior: float | Floats, firmness: float) -> Floats:
        """Each day, the mix of the two that had the least squared error over the MEMORY_DAYS before it.

        The weight of `other` starts at `prior`, which may be one for each day, and stays within 0 to 1. The prior
        counts as much as one day whose mean squared gap between the two is `firmness`. So the further a forecast
        strays, the sooner it is judged.
        """
        gap = other - own
        gain, size = (self._earlier(gap * each) for each in (self.outcomes - own, gap))
        weight = np.clip((prior * firmness + gain) / (firmness + size), 0, 1)
        return np.asarray(own + weight[:, None] * gap)

    def _earlier(self, values: Floats) -> Floats:
        # Running sums add in one order whatever the number of days, so a later day cannot change a rounding.
        daily = np.where(self.counted, values, 0).cumsum(axis=2)[..., -1].cumsum(axis=0)[-1]
        running = np.concatenate([[0], daily.cumsum()])[:-1] / (values.shape[0] * values.shape[2])
        return np.asarray(running - np.concatenate([np.zeros(MEMORY_DAYS), running])[: len(running)])
