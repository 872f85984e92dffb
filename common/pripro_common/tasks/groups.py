"""Groups of people who are alike. Devices report their micro-cluster, and each clusters the published counts."""

from collections.abc import Hashable
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from pripro_common.arrays import Floats, Model
from pripro_common.errors import PeerError
from pripro_common.person import Person
from pripro_common.tasks.contract import Models, Release, Task, TaskSettings
from pripro_common.tasks.groups_fit import MAX_GROUPS, grouping
from pripro_common.tasks.groups_forest import forest_table, vote
from pripro_common.tasks.groups_grid import cell_of, grid_shape, place

__all__ = ["MAX_GROUPS", "Groups", "derived", "describe_groups", "group_count", "group_of", "remember"]

Derived = dict[str, NDArray[Any]]
_REMEMBERED: dict[Hashable, Derived] = {}
_MOST_REMEMBERED = 8


class Groups(Task):
    name = "groups"
    sends = "which of a public set of micro-clusters it falls in, by profile, step habits and amount of activity"
    publishes = "how many people each micro-cluster holds, from which every device works out the same groups"
    iterative = False

    class Settings(TaskSettings, frozen=True, kw_only=True):
        share: Annotated[float, Meta(gt=0, le=1e6, description="Its part of the budget, relative to the others.")] = (
            0.15
        )

    def first_model(self, earlier: Models, rng: np.random.Generator) -> Model:
        """`counts` has the grid's shape. `noise` is the standard deviation of each count."""
        return {"counts": np.zeros(grid_shape(self.study.participants), np.float32), "noise": np.zeros(1, np.float32)}

    def prepare(self, person: Person, earlier: Models) -> int:
        return cell_of(person, self.shapes["counts"])

    def vector(self, prepared: int, model: Model, rng: np.random.Generator) -> Floats:
        return np.asarray(np.arange(self.size) == prepared, np.float32)

    def next_model(self, model: Model, state: Model, release: Release) -> tuple[Model, Model]:
        """Several releases are averaged."""
        releases = state.get("releases", np.zeros(1)) + 1
        total = state.get("total", np.zeros(1)) + release.mean[: model["counts"].size] * release.count
        variance = state.get("variance", np.zeros(1)) + (release.noise * release.count) ** 2
        model = {"counts": (total / releases).reshape(self.shapes["counts"]), "noise": np.sqrt(variance) / releases}
        return model, {"releases": releases, "total": total, "variance": variance}

    def validate(self, model: Model) -> None:
        super().validate(model)
        if model["noise"][0] < 0:
            raise PeerError(f"noise of the {self.name} model is negative")

    def predict(self, model: Model, person: Person, earlier: Models) -> int:
        return group_of(model, person)


def derived(model: Model) -> Derived:
    """All that a device works out from the model, as plain arrays. Slow, unless it is remembered."""
    if (known := _REMEMBERED.get(_key(model))) is None:
        found = grouping(model)
        known = {
            "labels": found.labels,
            "shares": found.shares,
            "descriptions": np.frombuffer("\n".join(found.descriptions).encode(), np.uint8),
            "full_forest": forest_table(found.full_forest, len(found.shares)),
            "profile_forest": forest_table(found.profile_forest, len(found.shares)),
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


def _key(model: Model) -> Hashable:
    return tuple((name, array.shape, array.astype(np.float32).tobytes()) for name, array in sorted(model.items()))
