"""The Selective Cluster Cube: what people like you do, on an occasion like this."""

from functools import cached_property
from typing import Annotated

import numpy as np
from msgspec import Meta

from pripro_common.activities import UNKNOWN_CONTEXT, Context
from pripro_common.arrays import Floats, Model
from pripro_common.person import Person
from pripro_common.study import Study
from pripro_common.tasks.contract import Models, Release, Task, TaskSettings
from pripro_common.tasks.cube_decoding import Decoded
from pripro_common.tasks.cube_layout import Layout
from pripro_common.tasks.groups import group_of


class Cube(Task):
    name = "cube"
    sends = "how much it does each activity and on what occasions, with its group and a few profile features"
    publishes = "a table of which activities, groups, profiles and occasions go together"
    inputs = ("activities",)
    after = ("groups",)
    iterative = False

    class Settings(TaskSettings, frozen=True, kw_only=True):
        share: Annotated[float, Meta(gt=0, le=1e6, description="Its part of the budget, relative to the others.")] = 2.0

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.study)

    @cached_property
    def size(self) -> int:
        return self.layout.size

    @property
    def taste(self) -> int:
        return self.layout.taste

    def first_model(self, earlier: Models, rng: np.random.Generator) -> Model:
        return {"table": np.zeros((self.taste, self.size), np.float32), "noise": np.ones(1, np.float32)}

    def prepare(self, person: Person, earlier: Models) -> Floats:
        group = group_of(earlier["groups"], person) if "groups" in earlier else None
        return self.layout.vector(self.layout.history(person), person.profile, group)

    def vector(self, prepared: Floats, model: Model, rng: np.random.Generator) -> Floats:
        return prepared

    def next_model(self, model: Model, state: Model, release: Release) -> tuple[Model, Model]:
        return {"table": release.mean, "noise": np.array([release.noise])}, {}

    def predict(self, model: Model, person: Person, earlier: Models, context: Context = UNKNOWN_CONTEXT) -> Floats:
        return _decode(model, self.study).chances(self.prepare(person, earlier)[: self.taste])


def similarity_and_preference(model: Model, person: Person, study: Study) -> tuple[Floats, Floats]:
    decoded = _decode(model, study)
    layout = decoded.layout
    taste = layout.vector(layout.history(person), person.profile, None)[: layout.taste]
    factors = decoded.factors[layout.activities]
    pair = (
        factors @ (taste @ decoded.factors) / (np.linalg.norm(factors, axis=1) + 1e-9),
        np.log(decoded.chances(taste)),
    )
    similarity, preference = ((each - each.mean()) / (each.std() + 1e-9) for each in pair)
    return similarity, preference


_cache: dict[bytes, Decoded] = {}


def _decode(model: Model, study: Study) -> Decoded:
    key = model["table"].tobytes()
    if key not in _cache:
        _cache[key] = Decoded(model["table"].astype(float), float(model["noise"][0]), Layout(study))
    return _cache[key]
