"""Which activity a person takes up next, from a stacked RBM over what they already do."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from pripro_common.activities import Vocabulary
from pripro_common.arrays import Floats, Model
from pripro_common.errors import PeerError
from pripro_common.learning import rbm
from pripro_common.learning.fedadam import flatten, unflatten
from pripro_common.person import Person
from pripro_common.ranking_quality import hide_one, known_activities, ndcg
from pripro_common.tasks.contract import Models, Release, Task, TaskSettings
from pripro_common.tasks.cube import similarity_and_preference
from pripro_common.tasks.exercise_features import CONDITIONS, TRAITS, Inputs, conditions
from pripro_common.tasks.groups import group_of

MAX_WEIGHT = 100.0
MOST_HIDDEN = 6
"""The most of a person's activities that are each hidden once for training."""
K = dict(init=0.1, cd=0.1, pw=0.25, scale=1.0, es=0.4, ew=1.0, ec=1.0, eu=1.0, eg=0.3, rs=0.7, rw=0.7, rc=3.0, ru=1.0, rg=1.0, mom=0.3, damp=0.2, nz=0.3, end=0.3, single=0.5, g0=1.0, cap=0.7)


class Examples(NamedTuple):
    """The person's history with one activity hidden in each row."""

    inputs: Inputs
    hidden: Floats
    """(rows, activities): 1 for the hidden one."""


class Exercise(Task):
    name = "exercise"
    sends = "an update to a network that scores activities from a health profile and what a person already does"
    publishes = "that network, a stack of restricted Boltzmann machines"
    inputs = ("activities",)
    after = ("groups", "cube")

    class Settings(TaskSettings, frozen=True, kw_only=True):
        layers: Annotated[int, Meta(ge=1, le=6, description="Stacked RBMs.")] = 1
        hidden: Annotated[int, Meta(ge=1, le=64, description="The hidden units of each.")] = 8

    settings: Settings

    def default_rounds(self) -> int:
        return int(np.clip(round(self.study.participants**0.5 / 7), 3, 12))

    def first_model(self, earlier: Models, rng: np.random.Generator) -> Model:
        hidden, activities = self.settings.hidden, len(self.study.activities)
        model = {
            "skip": np.zeros((TRAITS, activities)),
            "bottom": rng.normal(0, K["init"], (hidden, activities)),
            "upper": rng.normal(0, 0.3 / hidden**0.5, (self.settings.layers - 1, hidden, hidden)),
            "conditions": np.zeros((hidden, CONDITIONS)),
            "gains": np.array([0, K["g0"] * ("cube" in earlier)]),
        }
        return {name: array.astype(np.float32) for name, array in model.items()}

    def prepare(self, person: Person, earlier: Models) -> Examples | None:
        positions = [self._vocabulary.position(row.name) for row in person.activities]
        done = np.flatnonzero(known_activities(person, self._vocabulary))
        if not len(done):
            return None
        hidden = done[np.linspace(0, len(done) - 1, min(len(done), MOST_HIDDEN)).round().astype(int)]
        rows = list(zip(person.activities, positions, strict=True))
        views = [replace(person, activities=tuple(row for row, at in rows if at != each)) for each in hidden]
        wanted = hidden[:, None] == np.arange(len(self.study.activities))
        return Examples(self.read(views, earlier, person), wanted.astype(np.float32))

    def vector(self, prepared: Examples | None, model: Model, rng: np.random.Generator) -> Floats:
        if prepared is None:
            return np.zeros(self.size, np.float32)
        inputs, hidden = prepared
        logs, backward = forward(model, inputs)
        update = backward((hidden - np.exp(logs) * (1 - inputs.known)) / len(hidden))
        if K["cd"]:
            self._contrast(update, model, prepared, rng)
        return flatten(update) * self._emphasis(model) * (K["scale"] * (K["single"] if len(hidden) == 1 else 1))

    def _contrast(self, update, model, prepared, rng):
        inputs, hidden = prepared
        done = inputs.known[:1] + hidden[:1]
        direct = inputs.conditions[:1, :TRAITS] @ model["skip"]
        bias = (_log_softmax(direct) + np.log(done.sum())) / 2
        visible = np.repeat(2 * done - 1, 4, axis=0)
        hb = inputs.conditions[:1] @ model["conditions"].T
        update["bottom"] += K["cd"] / 2 * rbm.contrast(model["bottom"] / 2, visible, bias, hb, rng)

    def _emphasis(self, model: Model) -> Floats:
        rare = (np.exp(_log_softmax(model["skip"][0])) * len(self.study.activities) + K["damp"]) ** -K["pw"]
        scales = {"skip": rare * K["es"], "bottom": rare * K["ew"], "upper": K["eu"], "conditions": K["ec"], "gains": K["eg"]}
        return flatten({name: np.full(shape, scales[name], "f4") for name, shape in self.shapes.items()})

    def next_model(self, model: Model, state: Model, release: Release) -> tuple[Model, Model]:
        count = len(self.study.activities)
        share = np.exp(_log_softmax(model["skip"][0])) + K["damp"] / count
        rates = {"skip": K["rs"] / share, "bottom": K["rw"] / share, "upper": K["ru"], "conditions": K["rc"], "gains": K["rg"]}
        rate = flatten({name: np.full(shape, rates[name], "f4") for name, shape in self.shapes.items()}) / self._emphasis(model) / K["scale"]
        rate = rate / (1 + (rate * release.noise / K["nz"]) ** 2)
        left = 1 - (1 - K["end"]) * (release.number - 1) / max(release.rounds - 1, 1)
        step = K["cap"] * np.arcsinh(rate * release.mean / K["cap"]) * left + K["mom"] * state.get("step", 0)
        return unflatten((flatten(model) + step).clip(-MAX_WEIGHT, MAX_WEIGHT), model), {"step": step}

    def validate(self, model: Model) -> None:
        super().validate(model)
        for name, array in model.items():
            if np.abs(array).max(initial=0) > MAX_WEIGHT:
                raise PeerError(f"{name} of the {self.name} model has a weight beyond ±{MAX_WEIGHT:g}")

    def predict(self, model: Model, person: Person, earlier: Models) -> Floats:
        """Each activity's log-probability of being the next new one."""
        return np.asarray(forward(model, self.read([person], earlier, person))[0][0], np.float64)

    def score(self, model: Model, people: Sequence[Person], earlier: Models) -> dict[str, float]:
        rng = np.random.default_rng(0)
        cases = [case for person in people if (case := hide_one(person, self._vocabulary, rng))]
        gains = [
            ndcg(self.predict(model, visible, earlier), known_activities(visible, self._vocabulary), hidden)
            for visible, hidden, _ in cases
        ]
        return {"ndcg_at_5": float(np.mean(gains))} if gains else {}

    def alternatives(self, model: Model, position: int) -> list[int]:
        weights = model["bottom"].T
        return [int(each) for each in np.argsort(-weights @ weights[position]) if each != position]

    def read(self, views: Sequence[Person], earlier: Models, person: Person) -> Inputs:
        known = np.array([known_activities(view, self._vocabulary) for view in views], np.float32)
        group = group_of(earlier["groups"], person) if "groups" in earlier else None
        rows = [conditions(view, int(done), group) for view, done in zip(views, known.sum(axis=1), strict=True)]
        scores = np.zeros((len(views), 2, known.shape[1]), np.float32)
        if "cube" in earlier:
            scores[:] = [similarity_and_preference(earlier["cube"], view, self.study) for view in views]
        return Inputs(known, np.array(rows, np.float32), scores)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.study)


def forward(model: Model, inputs: Inputs) -> tuple[Floats, Callable[[Floats], Model]]:
    known, conditions, scores = inputs
    traits = conditions[:, :TRAITS]
    means, stack_backward = rbm.settle(list(model["upper"]), known @ model["bottom"].T + conditions @ model["conditions"].T)
    logits = traits @ model["skip"] + means @ model["bottom"] + model["gains"] @ scores

    def backward(by_logits: Floats) -> Model:
        by_field, by_upper = stack_backward(by_logits @ model["bottom"].T)
        return {
            "skip": traits.T @ by_logits,
            "bottom": means.T @ by_logits + by_field.T @ known,
            "upper": np.array(by_upper, by_field.dtype),
            "conditions": by_field.T @ conditions,
            "gains": np.einsum("rsa,ra->s", scores, by_logits),
        }

    return _log_softmax(logits - 30 * known), backward


def _log_softmax(logits: Floats) -> Floats:
    return np.asarray(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))
