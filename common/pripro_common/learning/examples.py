"""Which examples a device keeps of a long history."""

import numpy as np

from pripro_common.arrays import Integers


def evenly_spread(indices: Integers, most: int) -> Integers:
    """At most `most` of `indices`, from the first to the last."""
    return indices.take(np.linspace(0, len(indices) - 1, min(len(indices), most)).astype(int))
