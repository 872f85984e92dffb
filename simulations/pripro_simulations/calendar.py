"""Rehearses a study's calendar: data that arrives day by day, and phones that join late or leave early."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pripro_client.device import Device
from pripro_common.errors import InputError
from pripro_common.messages import Announcement, decode
from pripro_common.person import Person
from pripro_common.plan import Plan
from pripro_common.study import DAY_SECONDS
from pripro_simulations import seeds
from pripro_simulations.federation import SEASON, Federation

MOST_LATE_BATCHES = 8


@dataclass(eq=False)
class DatedDevice:
    """A real device that holds only what its owner has lived through by the time that a round opens."""

    device: Device
    person: Person
    """The whole record."""
    joins: float = -math.inf
    leaves: float = math.inf
    _held: tuple[int, int, int] | None = field(default=None, init=False)

    def answer(self, announcement: bytes) -> bytes:
        opens = decode(announcement, Announcement).round.opens
        if not self.joins <= opens < self.leaves:
            return b""
        so_far = after_days(self.person, (opens - int(self.device.plan.season_start(SEASON))) // DAY_SECONDS)
        if (held := (len(so_far.days), len(so_far.activities), len(so_far.places))) != self._held:
            # A new device, on the same ledger, has not kept what it prepared from the shorter record.
            self._held, self.device = held, replace(self.device, person=so_far)
        return self.device.answer(announcement)


def after_days(person: Person, days: int) -> Person:
    """Their record after that many finished days. It begins with their steps, or else their dated activities."""
    dates = person.days.dates[:1].tolist() or [each.date for each in person.activities if each.date]
    if not dates:
        return person
    today = np.datetime64(min(dates), "D") + days
    return replace(
        person,
        days=person.days[: np.searchsorted(person.days.dates, today)],
        activities=tuple(each for each in person.activities if each.date is None or each.date < today.item()),
        places=tuple(each for each in person.places if each[0] < today),
    )


def enrol_by_calendar(federation: Federation, people: Sequence[Person], churn: float) -> list[DatedDevice]:
    """A share `churn` joins in later batches, evenly spread over the rounds. As many others leave, at random times."""
    plan, rng = federation.plan, seeds.generator(federation.seed, "calendar")
    late, rounds = _late(plan, len(people), churn), list(plan.rounds(SEASON))
    begin, end = rounds[0].opens, rounds[-1].opens + plan.round_seconds
    order = rng.permutation(len(people))
    batches = [np.sort(order[late:])]
    if late:
        batches += np.array_split(order[:late], min(MOST_LATE_BATCHES, late // plan.study.minimum_cohort))
    leaving = dict(zip(order[late : 2 * late], rng.uniform(begin, end, late), strict=True))
    return [
        DatedDevice(device, people[index], joins, leaving.get(index, math.inf))
        for batch, joins in zip(batches, np.linspace(begin, end, len(batches), endpoint=False), strict=True)
        for index, device in zip(batch, federation.enrol(people[index] for index in batch), strict=True)
    ]


def label(plan: Plan, phones: int, churn: float) -> str:
    late = _late(plan, phones, churn)
    coming_and_going = f" {late:,} phones joined late, and {late:,} others left early." if late else ""
    return f"Calendar rehearsed: each phone had only the days that had passed when a round opened.{coming_and_going}"


def _late(plan: Plan, phones: int, churn: float) -> int:
    late, fewest = min(round(churn * phones), phones // 2), plan.study.minimum_cohort
    if churn and late < fewest:
        raise InputError(
            f"--churn {churn:g} makes {late} of {phones:,} phones join late, but an enrolment batch needs the minimum "
            f"cohort of {fewest}; raise --churn or --clients"
        )
    return late
