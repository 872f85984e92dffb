"""A trained forest and its file, which is plain arrays and never code."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
import safetensors.numpy
from msgspec import Meta
from safetensors import SafetensorError

from pripro_client.motion.features import FEATURES
from pripro_common.arrays import Floats, Integers
from pripro_common.errors import InputError
from pripro_common.learning.forest import is_forest, votes

DEFAULT = Path(__file__).with_name("motionsense.safetensors")
MAX_BYTES = 2**24
MAX_TREES = 500
MAX_ACTIVITIES = 100
ACTIVITY = r"\A\w[\w ,.'()/&+-]{0,59}\Z"
"""No spreadsheet takes such a name for a formula."""


class _About(msgspec.Struct):
    format: Literal[1]
    """Changes whenever the features do."""
    window: Literal[5, 10, 15]
    activities: Annotated[list[Annotated[str, Meta(pattern=ACTIVITY)]], Meta(min_length=2, max_length=MAX_ACTIVITIES)]


@dataclass(frozen=True, eq=False)
class MotionModel:
    forest: Floats
    activities: list[str]
    window: int
    """In seconds."""

    def votes(self, features: Floats) -> Floats:
        """(windows, activities)."""
        return np.array([votes(self.forest, row) for row in features])

    def to_bytes(self) -> bytes:
        about = msgspec.json.encode({"format": 1, "window": self.window, "activities": self.activities})
        return safetensors.numpy.save({"forest": self.forest, "about": np.frombuffer(about, np.uint8)})

    @classmethod
    def load(cls, path: Path) -> "MotionModel":
        try:
            with path.open("rb") as file:
                arrays = safetensors.numpy.load(file.read(MAX_BYTES))
            forest, about = arrays["forest"], msgspec.json.decode(arrays["about"].tobytes(), type=_About)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        except (SafetensorError, KeyError, ValueError, RecursionError):
            raise InputError(f"{path} is not a whole model from this version of `pripro motion train`") from None
        sound = forest.dtype == np.float32 and is_forest(forest, FEATURES, len(about.activities))
        if not sound or len(forest) > MAX_TREES:
            raise InputError(f"{path} holds a damaged forest; train it again")
        return cls(forest, about.activities, about.window)


def smoothed(votes: Floats, streams: Integers) -> Floats:
    """Each window's votes, plus most of those of its two neighbours in the same stream."""
    weights = 0.75 * (streams[1:] == streams[:-1])[:, None]
    total = votes.copy()
    total[1:] += weights * votes[:-1]
    total[:-1] += weights * votes[1:]
    return total
