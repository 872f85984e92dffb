"""Groups of people who are alike. Devices report their micro-cluster, and each clusters the published counts."""

import math
from collections.abc import Hashable
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from pripro_common.arrays import Floats, Model
from pripro_common.cleaning import clean
from pripro_common.errors import PeerError
from pripro_common.learning.forest import forest_table, vote
from pripro_common.person import Person
from pripro_common.tasks.contract import Models, Release, Task, TaskSettings
from pripro_common.tasks.groups_days import blocks_of, day_patterns, marks, marks_shape
from pripro_common.tasks.groups_fit import MAX_GROUPS, grouping
from pripro_common.tasks.groups_grid import cell_of, grid_shape, place

__all__ = ["MAX_GROUPS", "Groups", "commonest_day", "derived", "describe_groups", "group_count", "group_of", "remember"]

Derived = dict[str, NDArray[Any]]
_REMEMBERED: dict[Hashable, Derived] = {}
_MOST_REMEMBERED = 8
CELL_LENGTH = 0.87
MARK_LENGTH = math.sqrt((1 - CELL_LENGTH**2) / 7)
"""Someone with steps shares the vector's length between their cell and seven marks. Others give it all to the cell."""


class Groups(Task):
    name = "groups"
    sends = (
        "which of a public set of micro-clusters it falls in, by profile, step habits and amount of activity, "
        "and which of seven public daily curves is nearest its own on each weekday"
    )
    publishes = (
        "how many people each micro-cluster and curve holds, "
        "from which every device works out the same groups and daily patterns"
    )
    iterative = False

    class Settings(TaskSettings, frozen=True, kw_only=True):
        share: Annotated[float, Meta(gt=0, le=1e6, description="Its part of the budget, relative to the others.")] = (
            0.15
        )

    def first_model(self, earlier: Models, rng: np.random.Generator) -> Model:
        """`counts` has the grid's shape. Each `noise` is the standard deviation of one number, in people."""
        people = self.study.participants
        shapes = {"counts": grid_shape(people), "noise": (1,), "marks": marks_shape(people), "marks_noise": (1,)}
        return {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}

    @cached_property
    def size(self) -> int:
        return math.prod(self.shapes["counts"]) + math.prod(self.shapes["marks"])

    def prepare(self, person: Person, earlier: Models) -> Floats:
        grid, shape = self.shapes["counts"], self.shapes["marks"]
        cell, days = cell_of(person, grid), clean(person.days)
        vector = np.zeros(self.size, np.float32)
        vector[cell] = CELL_LENGTH if len(days) else 1
        if len(days):
            vector[math.prod(grid) :] = MARK_LENGTH * marks(days, blocks_of(grid, shape)[cell], shape).ravel()
        return vector

    def vector(self, prepared: Floats, model: Model, rng: np.random.Generator) -> Floats:
        return prepared

    def next_model(self, model: Model, state: Model, release: Release) -> tuple[Model, Model]:
        """Several releases are averaged."""
        releases = state.get("releases", np.zeros(1)) + 1
        people = state.get("people", np.zeros(1)) + release.count
        total = state.get("total", np.zeros(1)) + release.mean * release.count
        variance = state.get("variance", np.zeros(1)) + (release.noise * release.count) ** 2
        counts, marked = np.split(total / releases, [model["counts"].size])
        noise = np.sqrt(variance) / releases
        # The counts add up to the cohort, which shows what length the average person gave their cell.
        length = np.clip(counts.sum() * releases / people, CELL_LENGTH, 1)
        model = {
            "counts": counts.reshape(self.shapes["counts"]) / length,
            "noise": noise / length,
            "marks": marked.reshape(self.shapes["marks"]) / MARK_LENGTH,
            "marks_noise": noise / MARK_LENGTH,
        }
        return model, {"releases": releases, "people": people, "total": total, "variance": variance}

    def validate(self, model: Model) -> None:
        super().validate(model)
        if model["noise"][0] < 0 or model["marks_noise"][0] < 0:
            raise PeerError(f"noise of the {self.name} model is negative")

    def predict(self, model: Model, person: Person, earlier: Models) -> int:
        return group_of(model, person)


def derived(model: Model) -> Derived:
    """All that a device works out from the model, as plain arrays. Slow, unless it is remembered."""
    if (known := _REMEMBERED.get(_key(model))) is None:
        found = grouping(model)
        blocks = blocks_of(model["counts"].shape, model["marks"].shape)
        members = np.zeros((len(found.shares), math.prod(model["marks"].shape[:-2])))
        np.add.at(members, (found.labels, blocks), found.weights)
        patterns = day_patterns(model["marks"], float(model["marks_noise"][0]), members)
        known = {
            "labels": found.labels,
            "shares": found.shares,
            "descriptions": np.frombuffer("\n".join(found.descriptions).encode(), np.uint8),
            "full_forest": forest_table(found.full_forest, len(found.shares)),
            "profile_forest": forest_table(found.profile_forest, len(found.shares)),
            "pattern_curves": patterns.curves,
            "pattern_shares": patterns.shares,
        }
        remember(model, known)
    return known


def remember(model: Model, derived: Derived) -> None:
    """Takes what `derived(model)` once gave, so that this process needs no scikit-learn for that model."""
    _REMEMBERED[_key(model)] = derived
    for oldest in list(_REMEMBERED)[:-_MOST_REMEMBERED]:
        _REMEMBERED.pop(oldest, None)


def group_of(model: Model, person: Person) -> int:
    """From 0 to `group_count` - 1. Someone with neither steps nor activities is placed by their profile alone."""
    known = person.has("steps") or person.has("activities")
    return vote(derived(model)["full_forest" if known else "profile_forest"], place(person))


def group_count(model: Model) -> int:
    return len(derived(model)["shares"])


def describe_groups(model: Model) -> list[str]:
    """A few plain words on each group, such as "older, mostly women"."""
    return derived(model)["descriptions"].tobytes().decode().split("\n")


def commonest_day(model: Model, group: int, weekday: int) -> Floats:
    """The hourly shares of the group's commonest pattern, drawn towards its mean as far as people follow others."""
    curves, shares = (derived(model)[name][group, weekday] for name in ("pattern_curves", "pattern_shares"))
    return np.asarray(shares.max() * curves[shares.argmax()] + (1 - shares.max()) * (shares @ curves))


def _key(model: Model) -> Hashable:
    return tuple((name, array.shape, array.astype(np.float32).tobytes()) for name, array in sorted(model.items()))
