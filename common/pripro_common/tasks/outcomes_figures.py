"""What a study measures of one person, and the groups that it tells apart."""

from bisect import bisect_right
from typing import Literal, NamedTuple

import numpy as np

from pripro_common.arrays import Floats
from pripro_common.cleaning import clean
from pripro_common.person import DEFAULT_GOAL, Person, Profile
from pripro_common.sitting import LEAST_DAY_HOURS, LEAST_DAYS, RECENT_DAYS, by_hour


class Figure(NamedTuple):
    """A person's value is clipped to the range from `least` to `most`."""

    name: str
    least: float
    most: float

    def centred(self, value: float) -> float:
        """From -1 to 1."""
        return 2 * (value - self.least) / (self.most - self.least) - 1

    def in_units(self, centred: float) -> float:
        return self.least + (centred + 1) / 2 * (self.most - self.least)


STEPS, ADHERENCE = Figure("daily steps", 0, 20_000), Figure("adherence", 0, 1)
SITTING = Figure("sitting hours", 2, 16)
FIGURES = STEPS, ADHERENCE, SITTING

Breakdown = Literal["bmi", "smoking", "history"]
GROUPS: dict[str, tuple[str, ...]] = {
    "everyone": ("everyone",),
    "bmi": ("BMI under 25", "BMI 25 to 30", "BMI 30 or more"),
    "smoking": ("never smoked", "former smoker", "current smoker"),
    "history": ("no chronic condition", "a chronic condition"),
}
CONDITIONS = "asthma", "copd", "diabetes", "hypertension", "heart_disease", "stroke", "arthritis"


def figures_of(person: Person) -> dict[Figure, float] | None:
    """Clipped means over the last four weeks of their record. None if too few of those days are well recorded."""
    days = person.days
    if not len(days):
        return None
    days = days[days.dates > days.dates[-1] - RECENT_DAYS]
    cleaned = clean(days)
    minutes: Floats = by_hour(days).minutes[np.isin(days.dates, cleaned.dates)]
    full = minutes[np.isfinite(minutes).sum(axis=1) >= LEAST_DAY_HOURS]
    if len(full) < LEAST_DAYS:
        return None
    steps = np.nansum(cleaned.steps, axis=1)
    values = steps.mean(), np.mean(steps >= (person.profile.goal or DEFAULT_GOAL)), np.nansum(full) / len(full) / 60
    return {each: float(np.clip(value, each.least, each.most)) for each, value in zip(FIGURES, values, strict=True)}


def groups_of(profile: Profile) -> dict[str, int | None]:
    """The person's place in each entry of GROUPS, or None if it is unknown."""
    bmi = profile.body_mass_index
    answers = [answer for name in CONDITIONS if (answer := getattr(profile, name)) is not None]
    return {
        "everyone": 0,
        "bmi": None if bmi is None else bisect_right((25, 30), bmi),
        "smoking": ("never", "former", "current").index(profile.smoking) if profile.smoking else None,
        "history": int(any(answers)) if answers else None,
    }
