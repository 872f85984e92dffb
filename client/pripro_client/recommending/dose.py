"""How much to do this week. It starts from what the owner does, and moves by what they did last week."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np

from pripro_client.health import FEVER_REST
from pripro_client.recommending.fitness import MODERATE_MET
from pripro_client.recommending.safety import LIGHT_RETURN
from pripro_client.situation import Situation
from pripro_common import cleaning

MOST_MET_MINUTES = 1000
SMALLEST_STEP = 50
FIRST_LIGHT_MINUTES, MOST_LIGHT_MINUTES = 60, 150
HARD_BORG = 17
KEPT = 0.8
"""A week with less than this share of its dose is a missed one."""
_BY_RATING = 0, 0, 120, 270, 150, 300, 700, 1000
"""About what each activity rating stands for, in MET-minutes a week."""
_BY_HABIT = 270


@dataclass
class Week:
    logged: float = 0
    walked: float = 0
    """Brisk walking that shows in the steps."""
    light_minutes: float = 0
    strained: bool = False
    """By pain, or by unusually high effort."""
    first_feedback: int | None = None
    """Its weekday."""

    @property
    def met_minutes(self) -> float:
        """The larger, because a logged walk is in the steps too."""
        return max(self.logged, self.walked)


@dataclass(frozen=True)
class Dose:
    met_minutes: int
    """Of activity at 3 METs or more."""
    light_minutes: int
    so_far: Week
    reason: str


def next_target(target: float, week: Week) -> tuple[int, str]:
    """It rises by at most 10% or 50 MET-minutes, and only after a week that went well. Nothing is ever made up."""
    # Whole minutes seldom add up to the target exactly.
    done = target if week.met_minutes >= 0.9 * target else week.met_minutes
    if done < KEPT * target:
        return int(max((target + done) / 2, min(target, SMALLEST_STEP))), "A little less, after a lighter week."
    if week.strained:
        return int(done), "No more than last week, which brought pain or very hard effort."
    raised = int(min(done + max(0.1 * done, SMALLEST_STEP), MOST_MET_MINUTES))
    return raised, "A step up from last week." if raised > target else "About the same as last week."


def dose_for(situation: Situation) -> Dose:
    weeks, this_week = _weeks(situation), _week_of(situation.now.date())
    first = min((number for number, week in weeks.items() if week.first_feedback is not None), default=this_week)
    health = situation.owner.health
    stated = _BY_HABIT * bool(health.active) if health.activity_rating is None else _BY_RATING[health.activity_rating]
    stated = min(stated, _BY_HABIT) if health.active is False else stated
    measured = [weeks[number].met_minutes for number in range(first - 4, first) if number in weeks]
    baseline = min(max(stated, float(np.mean(measured or [0]))), MOST_MET_MINUTES)
    target, reason = next_target(baseline, Week(baseline))[0], "A small step up from what you do now."
    if not measured and health.active is None and health.activity_rating is None:
        reason = "A gentle start, as your habits are unknown. Set activity_rating, or import your steps."
    for number in range(first, this_week):
        week = weeks[number]
        missed = week.met_minutes < KEPT * target
        if missed and _lost_to_illness(number, health.fever_ended):
            reason = "The same as before you were ill."
        elif missed and number == first and week.met_minutes >= KEPT * target * (1 - (week.first_feedback or 0) / 7):
            reason = "The same again, as you began partway through last week."
        else:
            target, reason = next_target(target, week)
    last = weeks[this_week - 1]
    light = np.clip(last.light_minutes + 15 * (not last.strained), FIRST_LIGHT_MINUTES, MOST_LIGHT_MINUTES)
    return Dose(target, int(light) // (2 if situation.gate.recovering else 1), weeks[this_week], reason)


def _lost_to_illness(week: int, fever_ended: datetime | None) -> bool:
    """From the fever's last days to the end of the gradual return."""
    if fever_ended is None:
        return False
    return _week_of(fever_ended - FEVER_REST) <= week <= _week_of(fever_ended + FEVER_REST + LIGHT_RETURN)


def _weeks(situation: Situation) -> defaultdict[int, Week]:
    weeks: defaultdict[int, Week] = defaultdict(Week)
    days = cleaning.clean(situation.days)
    brisk = np.where(days.steps >= cleaning.WORKOUT_HOUR_STEPS, np.minimum(days.steps / cleaning.CADENCE, 60), 0)
    for day, minutes in zip(days.dates.tolist(), brisk.sum(axis=1).tolist(), strict=True):
        weeks[_week_of(day)].walked += cleaning.WALK_MET * minutes
    for event, entry in situation.diary:
        if event.kind in ("done", "chosen"):
            week, met = weeks[_week_of(event.time.date())], situation.mets.get(entry.name, entry.met)
            if week.first_feedback is None:
                week.first_feedback = event.time.weekday()
            week.strained |= event.pain or (event.borg or 0) >= HARD_BORG
            week.logged += met * (event.minutes or 0) * (met >= MODERATE_MET)
            week.light_minutes += (event.minutes or 0) * (met < MODERATE_MET)
    return weeks


def _week_of(day: date) -> int:
    return (day.toordinal() - 1) // 7  # Day 1 was a Monday.
