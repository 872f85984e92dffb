"""Names for the array types that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]
Words = NDArray[np.uint32]
"""Integers modulo 2^32."""
Longs = NDArray[np.uint64]
"""Integers modulo 2^64."""

Model = dict[str, Floats]
"""Named float32 arrays: all that a server may publish, and a device may download."""
