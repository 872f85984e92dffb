"""What a person's earlier days say about when they are awake and how much an hour can hold."""

import numpy as np
from numpy.typing import NDArray

from pripro_client.owner import Span
from pripro_common.arrays import Floats
from pripro_common.person import HOURS, Days

RECENT_DAYS = 56
TEN_MINUTE_WALK = 1000
"""At 100 steps a minute, a moderate pace."""
USUAL_WAKING = Span(7 * 60, 22 * 60)
_FEWEST_DAYS = 5
_SHORTEST_NIGHT = 4


def waking_hours(history: Days) -> Span:
    """For an owner who has not said: all but the longest run of hours in which they seldom walk."""
    if len(history) < _FEWEST_DAYS:
        return USUAL_WAKING
    still = (history.steps[-RECENT_DAYS:] >= 20).mean(axis=0) < 0.25
    if still.all():
        return USUAL_WAKING
    nights = [int(np.argmin(np.roll(still, -hour))) for hour in range(HOURS)]
    start = int(np.argmax(nights))
    return Span((start + nights[start]) % HOURS * 60, start * 60) if nights[start] >= _SHORTEST_NIGHT else USUAL_WAKING


def hourly_limits(history: Days, awake: NDArray[np.bool_]) -> Floats:
    """1.5 times the hour's 90th percentile, or a ten-minute walk if that is more; and nothing while asleep."""
    high = np.zeros(HOURS)
    if len(history):
        # The lower of the two, so that neither a fitter past nor one ambitious month sets the limit.
        steps = np.nan_to_num(history.steps)
        high = np.min([np.percentile(days, 90, axis=0) for days in (steps, steps[-RECENT_DAYS:])], axis=0)
    return np.asarray(np.floor(np.maximum(1.5 * high, TEN_MINUTE_WALK)) * awake)


def recorded_share(history: Days) -> Floats:
    """How often each hour has a record. Many sources write none for an hour without steps."""
    return np.asarray((~np.isnan(history.steps[-RECENT_DAYS:])).mean(axis=0)) if len(history) else np.ones(HOURS)
