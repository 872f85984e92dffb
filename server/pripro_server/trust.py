"""Trust, from all that the RSP may know: verdicts, attendance and noisy releases."""

import math
import statistics
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from pripro_common.arrays import Floats
from pripro_common.crypto.noise import FULL_WEIGHT
from pripro_common.messages import Round
from pripro_common.tasks.contract import Release

TENURE = 8
"""Passed rounds after which a pseudonym has earned its full weight."""
_FEWEST_PREDECESSORS, _MOST_PREDECESSORS = 3, 15


@dataclass
class Standing:
    """Weight is slow to earn and quick to lose."""

    passes: dict[bytes, int] = field(default_factory=dict)
    caught: set[bytes] = field(default_factory=set)

    def weigh(self, round: Round, checked: Collection[bytes], passed: Collection[bytes]) -> dict[bytes, int]:
        """Notes a round's verdicts, and gives a weight to each upload that is to count."""
        # An honest upload all but never fails, so one failure costs the rest of the season.
        self.caught.update(each for each in checked if each not in passed)
        trusted = [each for each in checked if each not in self.caught]
        self.passes |= {each: self.passes.get(each, 0) + 1 for each in trusted}
        if not round.taste or not trusted:
            return dict.fromkeys(trusted, FULL_WEIGHT)
        # Against the usual tenure, or a new study would shrink every honest vector under the same noise.
        usual = min(TENURE, statistics.median_low(self.passes[each] for each in trusted))
        return {each: min(FULL_WEIGHT, math.ceil(FULL_WEIGHT * self.passes[each] / usual)) for each in trusted}


@dataclass
class Outliers:
    """Spots a release that is far from its predecessors, for tasks whose releases should all be alike."""

    seen: dict[str, list[Release]] = field(default_factory=dict)

    def is_outlier(self, task: str, release: Release) -> bool:
        """Outliers count as predecessors too, so liars who go first cannot shut the truth out for good."""
        seen = self.seen.get(task, [])
        far = [_is_far(release, other) for other in seen]
        self.seen[task] = [*seen, release][-_MOST_PREDECESSORS:]
        return len(far) >= _FEWEST_PREDECESSORS and sum(far) > len(far) / 2


def _is_far(one: Release, other: Release) -> bool:
    """Whether two differ, in their one worst direction, by more than noise and a change of cohort would explain."""
    gap: Floats = np.atleast_2d(one.mean - other.mean)
    by_noise = math.hypot(one.noise, other.noise) * (sum(map(math.sqrt, gap.shape)) + 4)
    by_cohort = math.sqrt(1 / one.count + 1 / other.count)
    return float(np.linalg.norm(gap, 2)) > math.hypot(by_noise, 2 * by_cohort)
