"""How a person becomes a vector for the cube, and where each part of it lies."""

import math
from typing import NamedTuple

import numpy as np

from pripro_common.activities import Context, Vocabulary, recent
from pripro_common.arrays import Floats
from pripro_common.person import Person, Profile
from pripro_common.study import Study
from pripro_common.tasks.groups import MAX_GROUPS

USUAL_MINUTES = 30
AMOUNT_POWER = 0.06
"""It flattens how often times how long, as doing an activity at all tells far more than doing more of it."""
AGE_RANGE = 12, 80
MANY_PEOPLE = 800
"""With fewer, the minor traits would only take length from the rest, and drown in noise themselves."""


class Trait(NamedTuple):
    variance: float
    """Of its value, if people are spread evenly."""
    major: bool


TRAITS = {
    "age": Trait(0.5, True),
    "gender": Trait(1.0, True),
    "middle age": Trait(0.1, False),
    "age by gender": Trait(0.5, False),
    "stage of life": Trait(0.5, False),
    "time of day": Trait(0.3, False),
}


class History(NamedTuple):
    """What a person did within the time window, in the study's terms."""

    occasions: Floats
    """(activities,): how often."""
    minutes: Floats
    """(activities,): how long, in all."""
    by_slice: Floats
    """(slices, activities): how often in each context."""


class Layout:
    """A vector's taste is `activities`, `groups`, `traits` and `constant`. `slices` follows, as `cube_shape`.

    The vector is the person's `values` times the public `weights`, scaled to length 1. Only traits can be negative.
    """

    def __init__(self, study: Study) -> None:
        self.vocabulary = Vocabulary(study)
        many = study.participants >= MANY_PEOPLE
        self.trait_names = [name for name, trait in TRAITS.items() if trait.major or many]
        if many and not study.office_hours:
            self.trait_names.remove("time of day")
        count = len(study.activities)
        self.activities = slice(0, count)
        self.groups = slice(count, count + MAX_GROUPS)
        self.traits = slice(self.groups.stop, self.groups.stop + len(self.trait_names))
        self.constant = self.traits.stop
        self.taste = self.constant + 1
        self.cube_shape = len(self.vocabulary.slices), count
        self.size = self.taste + math.prod(self.cube_shape)
        self.slices = slice(self.taste, self.size)

        self.weights = np.ones(self.size)
        self.weights[self.groups] = 0.2 if many else 0.1
        major = 0.4 if many else 0.5
        self.weights[self.traits] = [major if TRAITS[name].major else 0.24 for name in self.trait_names]
        # Slices are read mostly against the constant, and so is the popularity that exposes liars.
        self.weights[self.constant] = 0.4 if self.vocabulary.slices or many else 0.2
        self.weights[self.slices] = 0.4

    def history(self, person: Person, window_days: int) -> History:
        found = History(np.zeros(self.activities.stop), np.zeros(self.activities.stop), np.zeros(self.cube_shape))
        for row in recent(person.activities, window_days):
            if (position := self.vocabulary.position(row.name)) is not None:
                found.occasions[position] += row.count
                found.minutes[position] += row.count * max(row.minutes or USUAL_MINUTES, 1)
                for each in self.vocabulary.slices_of(Context.of(row)) if self.vocabulary.slices else ():
                    found.by_slice[each, position] += row.count
        return found

    def values(self, history: History, profile: Profile, group: int | None) -> Floats:
        """Activities have length 1 together. A slice holds the part of each that was done in its context."""
        values = np.zeros(self.size)
        amounts = (history.occasions * history.minutes) ** AMOUNT_POWER
        values[self.activities] = amounts / (np.linalg.norm(amounts) or 1)
        if group is not None:
            values[self.groups.start + group] = 1
        traits = self._traits(history, profile)
        values[self.traits] = [traits.get(name, 0) for name in self.trait_names]
        values[self.constant] = 1
        values[self.slices] = (history.by_slice * values[self.activities] / np.maximum(history.occasions, 1e-9)).ravel()
        return values

    def tastes_without(self, values: Floats, hidden: Floats) -> Floats:
        """A row of `values`, cut to the taste, for each row of `hidden`, which has 1 for an activity to leave out."""
        rows = np.tile(values[: self.taste], (len(hidden), 1))
        left = values[self.activities] * (1 - hidden)
        rows[:, self.activities] = left / (np.linalg.norm(left, axis=1, keepdims=True) + 1e-12)
        return rows

    def vector(self, values: Floats) -> Floats:
        """Someone who does none of the activities has nothing to tell, and sends zeros."""
        vector = values * self.weights
        return vector / np.linalg.norm(vector) if vector[self.activities].any() else np.zeros(self.size)

    def _traits(self, history: History, profile: Profile) -> dict[str, float]:
        """Each lies within ±1. One that is unknown is left out."""
        traits: dict[str, float] = {"gender": {"female": -1, "male": 1}.get(profile.gender or "", 0)}
        if profile.age is not None:
            # Tastes change faster in youth, so age is an angle that grows with its logarithm.
            youngest, oldest = AGE_RANGE
            angle = math.pi * math.log(min(max(profile.age, youngest), oldest) / youngest, oldest / youngest)
            traits["age"] = -math.cos(angle)
            traits["middle age"] = math.sin(angle) - 2 / math.pi
            traits["age by gender"] = traits["age"] * traits["gender"]
            traits["stage of life"] = math.cos(3 * angle)
        if "time of day" in self.trait_names:
            office, free = history.by_slice[self.vocabulary.axes["office_hours"]].sum(axis=1)
            traits["time of day"] = (office - free) / (office + free + 1)
        return traits
