"""One activity's place in the week: its days, minutes, effort and calories."""

import math
from bisect import bisect
from dataclasses import dataclass

from pripro_client.recommending import fitness
from pripro_client.recommending.suggestions import Suggestion
from pripro_client.situation import Situation
from pripro_common.catalogue.entries import Entry

_BANDS = {
    "light": (0.3, fitness.MODERATE, "Borg 9-11: easy, you could sing"),
    "moderate": (fitness.MODERATE, fitness.VIGOROUS, "Borg 12-13: you can talk, but not sing"),
    "vigorous": (fitness.VIGOROUS, 0.8, "Borg 14-16: a few words at a time"),
}


@dataclass(frozen=True)
class Session:
    entry: Entry
    reason: str
    met: float
    days: tuple[int, ...]
    """Monday is 0."""
    minutes: int
    """On each of those days."""
    effort: str
    feel: str
    heart_rate: tuple[int, int] | None
    steps_a_minute: int | None
    calories: int | None
    """Gross, for all its days together."""

    @property
    def met_minutes(self) -> float:
        return self.met * self.minutes * len(self.days) * (self.met >= fitness.MODERATE_MET)


def shortest_bout(entry: Entry) -> int:
    return 30 if "long_bout" in entry.tags else 5 if "short_bout" in entry.tags else 10


def longest_bout(entry: Entry) -> int:
    return 15 if "short_bout" in entry.tags and not {"walking", "outdoor"} <= entry.tags else 60


def session(situation: Situation, suggestion: Suggestion, minutes: int, days_wanted: int, load: list[int]) -> Session:
    """Spreads at most `minutes` over the days that have least so far, and adds them to `load`."""
    entry, profile, health = suggestion.entry, situation.owner.profile, situation.owner.health
    met = situation.mets.get(entry.name, entry.met)
    reserve = (met - 1) / (situation.gate.metmax - 1)
    # The harder of the two readings, so that a fit person is not told that a brisk walk should feel like a stroll.
    relative = bisect((fitness.MODERATE, fitness.VIGOROUS), reserve)
    band = max(relative, met >= fitness.MODERATE_MET)
    effort = list(_BANDS)[band]
    days_wanted = max(min(days_wanted, minutes // shortest_bout(entry)), math.ceil(minutes / longest_bout(entry)))
    count = min(days_wanted, 3 if effort == "vigorous" else 5)
    each = min(minutes // count, longest_bout(entry))
    choices = [sorted((start + 7 * number // count) % 7 for number in range(count)) for start in range(7)]
    days = min(choices, key=lambda days: sum(load[day] for day in days))
    for day in days:
        load[day] += each

    low, high, feel = _BANDS[effort]
    heart_rate = None
    # Heart medicines, heart disease and pregnancy all make the age formula a poor guide.
    unreliable = (
        health.beta_blockers or profile.heart_disease or profile.stroke or profile.hypertension or profile.pregnant
    )
    if profile.age and profile.resting_hr and "aerobic" in entry.tags and band == relative and not unreliable:
        span = 208 - 0.7 * profile.age - profile.resting_hr
        heart_rate = round(profile.resting_hr + low * span), round(profile.resting_hr + high * span)
    on_foot = "walking" in entry.tags and fitness.MODERATE_MET <= entry.met <= fitness.VIGOROUS_MET
    cadence = (
        5 * round((70 + 10 * entry.met) / 5)
        if on_foot and "everyday" in entry.tags and not profile.walking_aid
        else None
    )
    calories = (
        round(met * profile.weight_kg * each * count / 60) if profile.weight_kg and not profile.pregnant else None
    )
    return Session(entry, suggestion.reason, met, tuple(days), each, effort, feel, heart_rate, cadence, calories)
