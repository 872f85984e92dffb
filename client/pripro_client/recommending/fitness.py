"""How fit the owner is, and so how hard an activity is for them."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta

import numpy as np

from pripro_client.diary import Diary
from pripro_client.owner import Owner

MODERATE_MET, VIGOROUS_MET = 3.0, 6.0
MODERATE, VIGOROUS, NEAR_MAXIMAL = 0.4, 0.6, 0.9
"""Where each band starts, as a share of the reserve between rest and the person's maximum."""
LEAST_ESTIMATE = 5.0
"""The equations fail below this many METs."""
_UNKNOWN = 7.0
_BORG, _BORG_RESERVE = (6, 9, 12, 14, 18, 20), (0, 0.3, MODERATE, VIGOROUS, NEAR_MAXIMAL, 1)
_CATALOGUE_WEIGHT = 2
"""The catalogue's MET counts as this many fresh ratings."""


def estimated_metmax(owner: Owner) -> float:
    """By Jackson's equation if the owner gave an activity rating, or else by Baynard's."""
    profile, rating = owner.profile, owner.health.activity_rating
    if (age := owner.age) is None:
        return _UNKNOWN
    bmi, male = profile.body_mass_index or 28, profile.gender == "male"
    if rating is None:
        return (77.96 - 10.35 * (not male) - 0.92 * bmi - 0.32 * age) / 3.5
    return (56.363 + 1.921 * rating - 0.381 * age - 0.754 * bmi + 10.987 * male) / 3.5


def metmax(owner: Owner) -> float:
    """A measured VO2max always wins."""
    return owner.profile.vo2max / 3.5 if owner.profile.vo2max else max(estimated_metmax(owner), LEAST_ESTIMATE)


def met_at(reserve: float, metmax: float) -> float:
    return 1 + reserve * (metmax - 1)


def is_active(owner: Owner, diary: Diary, now: datetime) -> bool | None:
    """Whether they do 30 minutes on 3 days a week, and have for 3 months. None if nothing says."""
    weeks: Counter[int] = Counter()
    for event, entry in diary:
        if event.kind == "done" and entry.met >= MODERATE_MET and now - event.time < timedelta(weeks=13):
            weeks[(now - event.time).days // 7] += int(event.minutes or 0)
    if sum(minutes >= 90 for minutes in weeks.values()) >= 11:
        return True
    health = owner.health
    if health.active is None and health.activity_rating is not None:
        return health.activity_rating >= 6
    return health.active


def corrected_mets(owner: Owner, diary: Diary, now: datetime) -> dict[str, float]:
    """A Borg rating says what share of their reserve an activity took. Recent ratings weigh more."""
    most, ratings = metmax(owner), defaultdict(list)
    for event, entry in diary:
        if event.borg:
            ratings[entry].append((met_at(float(np.interp(event.borg, _BORG, _BORG_RESERVE)), most), event.weight(now)))
    corrected = {}
    for entry, rated in ratings.items():
        mets, weights = zip((entry.met, _CATALOGUE_WEIGHT), *rated, strict=True)
        mean = np.average(mets, weights=weights)
        corrected[entry.name] = round(float(np.clip(mean, max(1, 0.7 * entry.met), 1.4 * entry.met)), 1)
    return corrected
