"""What is known at each hour:00 of each day, from earlier hours and earlier days alone.

Steps are compared as square roots, where a person's days spread about evenly around their mean. The constants are
round, public guesses that bring each feature near mean 0 and spread 1, so that noise harms all weights alike.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pripro_common.arrays import Floats, Integers
from pripro_common.person import HOURS, Days, Person, Profile

MIN_DAY_STEPS = 500
"""A day with fewer was probably not recorded, so it is neither history nor scored."""
HISTORY_DAYS = 56
BASELINE_DAYS = 28
SCORED_HOURS = (np.arange(HOURS) >= 8) & (np.arange(HOURS) <= 21)
TYPICAL_DAY = np.array([20.0] * 6 + [100, 300] + [500] * 12 + [400, 300, 200, 100])
"""Hourly steps assumed of someone with no history."""
FEATURES = 20
LEADING = 7
"""The first features are those on which people agree most, and so those that liars can bend least."""


class Hours(NamedTuple):
    """All that the model reads, whatever the goal. Each array ends in (days, 24)."""

    features: Floats
    """(FEATURES, days, 24)."""
    so_far: Floats
    expected: Floats
    """The expected square root of the steps still to come."""
    spread: Floats
    """Its standard deviation."""

    def of_days(self, days: slice | NDArray[np.integer]) -> "Hours":
        return Hours(*(array[..., days, :] for array in self))


def totals(days: Days) -> Floats:
    """Each day's recorded steps."""
    return np.asarray(_counted(days).sum(axis=1))


def describe(person: Person) -> Hours:
    steps = _counted(person.days)
    recorded = totals(person.days) >= MIN_DAY_STEPS
    weekend = person.days.weekdays >= 5
    own, typical = _measures(steps), _measures(TYPICAL_DAY[None] * _mobility(person.profile))
    to_come = own[0]  # It looks ahead, so it may only be read through `_earlier`.

    # The typical day counts as one day of history, so the person's own days take over as they arrive.
    count, sums = _earlier(own, recorded)
    doubt = 1 / (count + 1)
    means = (sums + typical) * doubt
    usual, usual_so_far, usual_last = means[:3]
    typical_variance = (10 + usual / 10) ** 2
    scatter = _earlier(to_come**2, recorded)[1] - sums[0] ** 2 / np.maximum(count, 1)
    variance = (scatter + 5 * typical_variance) / (np.maximum(count - 1, 0) + 5)

    # How today differs from the person's habit. An unknown hour is taken to have been as usual.
    known = ~np.isnan(_before(person.days.steps))
    last, last_three, idle = (own - means)[2:] * known
    pace = np.sqrt((np.where(known, own[2], usual_last) ** 2).cumsum(axis=1)) - usual_so_far

    def pull(chosen: NDArray[np.bool_], limit: int) -> Floats:
        """How the last chosen days differ from the usual, shrunk while they are few."""
        days, total = _earlier(to_come, chosen, limit)
        return np.asarray((total - days * usual) / (days + 3))

    alike = np.where(weekend[:, None], pull(recorded & weekend, 16), pull(recorded & ~weekend, 40))
    expected = np.maximum(usual + 0.75 * alike + 0.3 * pull(recorded, 3) + 0.2 * last, 0)

    # What is true of people in general fades as history grows, so a model also serves people unlike its cohort.
    cold, fade = 2 * doubt, np.minimum(6 / (count + 3), 1)
    clock = (np.arange(HOURS) - 14) / 5
    age, *traits = _traits(person.profile)
    columns = (
        fade,
        fade * clock * 2,
        fade * (cold - 0.7) * 2,
        (last - last_three / 2) / 7,
        known * (last_three - pace / 2) / 8,
        cold * age * 0.7,
        fade * np.sqrt(cold) * (usual - typical[0]) / 12,
        # The leading ones end here.
        fade * (np.minimum(clock**2, 4) - 1) * 0.7,
        fade * (weekend[:, None] - 0.3) * 2,
        fade * np.sqrt(cold) * (usual_so_far - typical[1]) / 10,
        fade * (cold - 0.7) * pace / 15,
        pace / 15,
        pace / 15 * clock,
        idle * 3,
        idle * 3 * clock,
        cold * np.log(variance / typical_variance) * 2,
        *(cold * trait for trait in traits),
    )
    features = np.empty((FEATURES, *steps.shape), np.float32)
    for feature, column in zip(features, columns, strict=True):
        feature[:] = column
    rest = _so_far(steps), expected, np.sqrt(variance * (1 + doubt))
    return Hours(features.clip(-4, 4), *(array.astype(np.float32) for array in rest))


def questions(days: Days, goal: int | Floats) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which hours are scored, and whether their day reached the goal; both (days, 24).

    Goals of shape (goals, 1, 1) add a first axis. Scored are the hours 8 to 21 at which the goal is still open, on
    days with at least MIN_DAY_STEPS.
    """
    total = totals(days)[:, None]
    scored = SCORED_HOURS & (total >= MIN_DAY_STEPS) & (_so_far(_counted(days)) < goal)
    return scored, np.broadcast_to(total >= goal, scored.shape)


def own_history(days: Days, goal: int | Floats, guess: float | Floats = 0.5) -> Floats:
    """The baseline, (days, 24): how often the last 28 recorded days covered the steps still missing.

    `guess` counts as one day more.
    """
    so_far, total = _so_far(_counted(days)), totals(days)
    recorded = total >= MIN_DAY_STEPS
    earlier = count_before(recorded)
    missing = goal - so_far
    rests = np.vstack([np.full((BASELINE_DAYS, HOURS), -np.inf), (total[:, None] - so_far)[recorded]])
    covered = np.zeros(missing.shape, np.uint8)
    for lag in range(BASELINE_DAYS):
        covered += rests[earlier + lag] >= missing
    return np.where(missing > 0, (covered + guess) / (np.minimum(earlier, BASELINE_DAYS)[:, None] + 1), 1.0)


def _counted(days: Days) -> Floats:
    """Only recorded steps count towards a goal."""
    return np.fmax(days.steps, 0, dtype=np.float64)


def _before(values: Floats, hours: int = 1) -> Floats:
    shifted = np.zeros_like(values)
    shifted[:, hours:] = values[:, :-hours]
    return shifted


def _so_far(steps: Floats) -> Floats:
    return _before(steps.cumsum(axis=1))


def _measures(steps: Floats) -> Floats:
    """Roots of the steps still to come, so far, in the last hour and in the last three; and 1 after an idle hour."""
    last = _before(steps)
    last_three = last + _before(steps, 2) + _before(steps, 3)
    to_come = steps[:, ::-1].cumsum(axis=1)[:, ::-1]
    return np.asarray(np.sqrt([to_come, _so_far(steps), last, last_three, last == 0]))


def count_before(chosen: NDArray[np.bool_]) -> Integers:
    return np.cumsum(chosen, dtype=np.int64) - chosen


def _earlier(values: Floats, chosen: NDArray[np.bool_], limit: int = HISTORY_DAYS) -> tuple[Floats, Floats]:
    """For each day, the count (days, 1) and the sum of `values` (..., days, 24) over the last chosen days before it."""
    running = np.zeros((*values.shape[:-2], chosen.sum() + 1, HOURS))
    np.cumsum(values[..., chosen, :], axis=-2, out=running[..., 1:, :])
    end = count_before(chosen)
    start = np.maximum(end - limit, 0)
    return (end - start).astype(np.float64)[:, None], running[..., end, :] - running[..., start, :]


def _mobility(profile: Profile) -> float:
    """The share of a typical day to expect: a quarter less for each ten years past 60, and half with a walking aid."""
    return math.pow(0.75, max((profile.age or 0) - 60, 0) / 10) * (0.5 if profile.walking_aid else 1)


def _traits(profile: Profile) -> tuple[float, ...]:
    """Unknown is 0, which stands for an average adult."""
    age, bmi = profile.age, profile.body_mass_index
    conditions = profile.copd, profile.diabetes, profile.heart_disease, profile.stroke, profile.arthritis
    return (
        0 if age is None else (age - 45) / 20,
        0 if age is None else max(age - 60, 0) / 10,
        0 if bmi is None else (min(bmi, 45) - 28) / 6,
        {"male": 1, "female": -1}.get(profile.gender or "", 0),
        2 * bool(profile.walking_aid) + sum(map(bool, conditions)) / 2,
    )
