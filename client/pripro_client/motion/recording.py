"""One sensor's samples, as every format is read."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pripro_common.arrays import Floats

MAX_ROWS = 4_500_000
"""In one file: over a day at 50 Hz."""
Clock = Literal["relative", "local", "utc"]
Labels = NDArray[np.object_]
_SPELLINGS = {
    "stair climbing": ("ups", "upstairs", "stairs up", "climbingup"),
    "stairs down": ("dws", "downstairs", "climbingdown"),
    "walking": ("wlk", "walk"),
    "jogging": ("jog",),
    "sitting": ("sit",),
    "standing": ("std", "stand"),
}
_PLAIN = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings}


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    """Where it came from, for messages."""
    person: str
    seconds: Floats
    """In the file's order. Since 1970 unless the clock is relative."""
    samples: Floats
    """(rows, 3), in the file's unit."""
    labels: Labels
    """Each row's activity, or an empty text."""
    clock: Clock = "relative"


def plain_name(label: str) -> str:
    words = " ".join(label.lower().replace("_", " ").split())
    return _PLAIN.get(words, words)
