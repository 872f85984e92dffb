"""How a person becomes a vector for the cube, and where each part of it lies."""

import math
from typing import NamedTuple

import numpy as np

from pripro_common.activities import Context, Vocabulary
from pripro_common.arrays import Floats
from pripro_common.person import Person, Profile
from pripro_common.study import Study
from pripro_common.tasks.groups import MAX_GROUPS

USUAL_MINUTES = 30
TRAITS = ("age", "gender", "youth", "age and gender", "BMI")
"""The most telling come first, as a small study keeps only those."""


class History(NamedTuple):
    """What a person did, in the study's terms."""

    occasions: Floats
    """(activities,): how often."""
    minutes: Floats
    """(activities,): how long, in all."""
    by_slice: Floats
    """(slices, activities): how often in each context."""


class Layout:
    """A vector is activities, groups, traits and a constant, which are its taste; then activities for each slice."""

    def __init__(self, study: Study) -> None:
        self.vocabulary = Vocabulary(study)
        count = len(study.activities)
        self.activities = slice(0, count)
        self.groups = slice(count, count + MAX_GROUPS)
        self.traits = slice(self.groups.stop, self.groups.stop + len(TRAITS))
        self.constant = self.traits.stop
        self.taste = self.constant + 1
        self.cube_shape = len(self.vocabulary.slices), count
        self.size = self.taste + math.prod(self.cube_shape)
        self.slices = slice(self.taste, self.size)

    def history(self, person: Person) -> History:
        found = History(np.zeros(self.activities.stop), np.zeros(self.activities.stop), np.zeros(self.cube_shape))
        for row in person.activities:
            if (position := self.vocabulary.position(row.name)) is not None:
                found.occasions[position] += row.count
                found.minutes[position] += row.count * (row.minutes or USUAL_MINUTES)
                for each in self.vocabulary.slices_of(Context.of(row)):
                    found.by_slice[each, position] += row.count
        return found

    def vector(self, history: History, profile: Profile, group: int | None) -> Floats:
        vector = np.zeros(self.size)
        amounts = (history.occasions * history.minutes) ** 0.03
        vector[self.activities] = amounts / (np.linalg.norm(amounts) or 1)
        if group is not None:
            vector[self.groups.start + group] = 0.2
        vector[self.traits] = 0.25 * _traits(profile)
        vector[self.constant] = 0.5
        shares = history.by_slice / np.maximum(history.occasions, 1e-9)
        vector[self.slices] = (0.4 * shares * vector[self.activities]).ravel()
        return vector


def _traits(profile: Profile) -> Floats:
    age = 0 if profile.age is None else math.tanh(math.log(max(profile.age, 1) / 30) * 1.5) * 1.4
    youth = 0 if profile.age is None else math.tanh((19 - profile.age) / 4) + 0.3
    gender = {"female": -1, "male": 1}.get(profile.gender or "", 0)
    bmi = math.tanh(((profile.body_mass_index or 26) - 26) / 8)
    return np.array([age, gender, youth, age * gender, bmi])
