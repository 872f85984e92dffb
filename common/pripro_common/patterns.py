"""How a person usually spreads a day's steps: as their group does at first, and then as their own days show."""

from dataclasses import replace
from typing import NamedTuple

from pripro_common.arrays import Floats, Model
from pripro_common.cleaning import clean
from pripro_common.day_curves import NAMES, SHARP_DETAIL, TYPICAL, habit, kind_of, smooth
from pripro_common.person import Person
from pripro_common.tasks.groups import commonest_day, group_of


class Pattern(NamedTuple):
    name: str
    """morning, afternoon, evening or uniform."""
    shares: Floats
    """(24,): the expected share of the day's steps in each hour."""
    own: float
    """How much of it is the person's own history, from 0 to 1."""


def usual_day(person: Person, weekday: int, groups_model: Model | None) -> Pattern:
    """Monday is 0. `person.days` must hold finished days only."""
    days = clean(person.days)
    shares, own = TYPICAL[weekday], 0.0
    if groups_model is not None:
        shares = commonest_day(groups_model, group_of(groups_model, replace(person, days=days)), weekday)
    if len(days):
        found = habit(days)
        hourly, doubt, own = found.shares[weekday], found.doubt[weekday], found.own[weekday].item()
        # A peak at one hour is believed once it has come back often enough.
        hourly = hourly + doubt / (doubt + SHARP_DETAIL) * (smooth(hourly, weekday) - hourly)
        shares = own * hourly + (1 - own) * shares
    return Pattern(NAMES[kind_of(shares)], shares / shares.sum(), own)
