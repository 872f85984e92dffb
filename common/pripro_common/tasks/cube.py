"""The Selective Cluster Cube: what people like you do, on an occasion like this."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from pripro_common.activities import UNKNOWN_CONTEXT, Context
from pripro_common.arrays import Floats, Model
from pripro_common.errors import InputError, PeerError
from pripro_common.person import Person
from pripro_common.ranking_quality import ndcg, questions
from pripro_common.settings import checked
from pripro_common.study import Study
from pripro_common.tasks.contract import Models, Release, Task, TaskSettings
from pripro_common.tasks.cube_decoding import LEAST_NOISE, Decoded
from pripro_common.tasks.cube_layout import History, Layout
from pripro_common.tasks.groups import group_of

MAX_CELL = 1e5
HALF_TRUST = 5
"""The number of occasions at which a person's own history has half of its full influence."""


class Described(NamedTuple):
    """A person, as the cube sees them."""

    history: History
    values: Floats


class Grade(NamedTuple):
    """What a person's grades are made of. Arrays are (activities,)."""

    peers: Floats
    """The chance that people like this one choose each activity, on any occasion."""
    lift: Floats
    """How much the context raises or lowers that."""
    own: Floats
    """The person's own chance in this context."""
    influence: float
    """The weight of `own`."""

    def blended(self) -> Floats:
        peers = self.peers * self.lift
        return np.asarray(self.influence * self.own + (1 - self.influence) * peers / peers.sum())


class Cube(Task):
    name = "cube"
    sends = "how much it does each activity and on what occasions, with its group, age and gender"
    publishes = "a table of which activities, groups, profiles and occasions go together"
    inputs = ("activities",)
    after = ("groups",)
    iterative = False

    class Settings(TaskSettings, frozen=True, kw_only=True):
        share: Annotated[float, Meta(gt=0, le=1e6, description="Its part of the budget, relative to the others.")] = 2.8
        window_days: Annotated[
            int, Meta(ge=1, le=36_500, description="Days of history that count, up to a person's latest activity.")
        ] = 91
        influence: Annotated[
            float, Meta(ge=0, le=0.99, description="The most that own history weighs in a grade, against the group's.")
        ] = 0.5

    settings: Settings

    @cached_property
    def layout(self) -> Layout:
        return _layout(msgspec.json.encode(self.study))

    @cached_property
    def size(self) -> int:
        return self.layout.size

    @property
    def taste(self) -> int:
        return self.layout.taste

    def first_model(self, earlier: Models, rng: np.random.Generator) -> Model:
        """`noise` is the standard deviation of each cell of `table`."""
        return {"table": np.zeros((self.taste, self.size), np.float32), "noise": np.ones(1, np.float32)}

    def prepare(self, person: Person, earlier: Models) -> Floats:
        return self.layout.vector(self.describe(person, group_in(earlier, person)).values)

    def vector(self, prepared: Floats, model: Model, rng: np.random.Generator) -> Floats:
        return prepared

    def next_model(self, model: Model, state: Model, release: Release) -> tuple[Model, Model]:
        """The mean of the releases so far, each weighted by its precision."""
        precision = max(release.noise, LEAST_NOISE / 1000) ** -2
        state = {
            "total": state.get("total", np.zeros(1)) + precision * np.clip(release.mean, -MAX_CELL, MAX_CELL),
            "precision": state.get("precision", np.zeros(1)) + precision,
        }
        return {"table": state["total"] / state["precision"], "noise": state["precision"] ** -0.5}, state

    def validate(self, model: Model) -> None:
        super().validate(model)
        if np.abs(model["table"]).max() > MAX_CELL or not 0 <= model["noise"][0] <= MAX_CELL:
            raise PeerError(f"the {self.name} model has negative noise, or a value beyond ±{MAX_CELL:g}")

    def predict(self, model: Model, person: Person, earlier: Models, context: Context = UNKNOWN_CONTEXT) -> Floats:
        """Each activity's grade: a positive chance. They sum to 1."""
        return self.grade(model, self.describe(person, group_in(earlier, person)), context).blended()

    def grade(self, model: Model, described: Described, context: Context = UNKNOWN_CONTEXT) -> Grade:
        decoded, slices = self.decode(model), self.layout.vocabulary.slices_of(context)
        history, values = described
        # One imagined occasion, spread as everyone's are, keeps a context that the person never met from giving 0.
        shares = (history.by_slice[slices] + decoded.context_shares[slices]) / (history.occasions + 1)
        own, occasions = history.occasions * shares.prod(axis=0), history.occasions.sum()
        influence = self.settings.influence * occasions / (occasions + HALF_TRUST)
        return Grade(decoded.chances(values), decoded.context_lift(slices), own / (own.sum() or 1), influence)

    def score(self, model: Model, people: Sequence[Person], earlier: Models) -> dict[str, float]:
        gains = [
            ndcg(self.predict(model, each.person, earlier, each.context), each.known, each.hidden)
            for each in questions(people, self.layout.vocabulary)
        ]
        return {"ndcg": float(np.mean(gains))} if gains else {}

    def decode(self, model: Model) -> Decoded:
        if not self.study.activities:
            raise InputError("the study lists no activities, so there is nothing to rank")
        table = np.asarray(model["table"], np.float32).tobytes()
        return _decoded(table, float(model["noise"][0]), self.layout, self.wary)

    def describe(self, person: Person, group: int | None) -> Described:
        history = self.layout.history(person, self.settings.window_days)
        return Described(history, self.layout.values(history, person.profile, group))


def group_in(models: Models, person: Person) -> int | None:
    return group_of(models["groups"], person) if "groups" in models else None


def cube_of(study: Study, *, wary: bool) -> Cube:
    """The study's cube, for another task to read its table with."""
    cube = Cube(checked(study.tasks.get(Cube.name, {}), Cube.Settings, ("tasks", Cube.name)), study)
    cube.wary = wary
    return cube


# A Study cannot be hashed, so these go by its bytes. All the devices of a process then share one decoding.
@lru_cache(8)
def _layout(study: bytes) -> Layout:
    return Layout(msgspec.json.decode(study, type=Study))


@lru_cache(8)
def _decoded(table: bytes, noise: float, layout: Layout, wary: bool) -> Decoded:
    return Decoded(np.frombuffer(table, np.float32).reshape(layout.taste, -1).astype(float), noise, layout, wary=wary)
