"""Which activity a person takes up next, from a stacked RBM over what they already do.

Every update holds two gradients: contrastive divergence, and that of predicting one hidden activity from the rest.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from pripro_common.activities import Vocabulary
from pripro_common.arrays import Floats, Model
from pripro_common.errors import PeerError
from pripro_common.person import Person
from pripro_common.ranking_quality import hide_one, known_activities, ndcg
from pripro_common.tasks.contract import Models, Release, Task, TaskSettings
from pripro_common.tasks.cube import similarity_and_preference
from pripro_common.tasks.exercise_features import CONDITIONS, TRAITS, Inputs, conditions
from pripro_common.tasks.exercise_network import contrasts, forward
from pripro_common.tasks.exercise_steps import MAX_WEIGHT, step, upload
from pripro_common.tasks.groups import group_of

MOST_HIDDEN = 6
"""The most of a person's activities that are each hidden once for training."""
CLUSTER_SIZE = 5
CONTRAST_WEIGHT = 0.1
FIRST_GAINS = 0.25, 1.3
"""On the cube's similarity and preference."""


class Examples(NamedTuple):
    """The person's history, with one activity hidden in each row."""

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
        return int(np.clip(round(self.study.participants**0.5 / 7), 3, 10))

    def first_model(self, earlier: Models, rng: np.random.Generator) -> Model:
        """Where there is a cube, it starts from the cube's ranking."""
        hidden, activities = self.settings.hidden, len(self.study.activities)
        model = {
            "skip": np.zeros((TRAITS, activities)),
            "bottom": rng.normal(0, 0.13, (hidden, activities)),
            "upper": rng.normal(0, 0.3 / hidden**0.5, (self.settings.layers - 1, hidden, hidden)),
            "conditions": np.zeros((hidden, CONDITIONS)),
            "gains": np.zeros(2),
        }
        if "cube" in earlier:
            model["gains"][:] = FIRST_GAINS
            model["skip"][0] = model["gains"] @ self._cube_scores(Person(), earlier)
        return {name: array.astype(np.float32) for name, array in model.items()}

    def prepare(self, person: Person, earlier: Models) -> Examples | None:
        done = np.flatnonzero(known_activities(person, self._vocabulary))
        if not len(done):
            return None
        hidden = done[np.linspace(0, len(done) - 1, min(len(done), MOST_HIDDEN)).round().astype(int)]
        rows = [(row, self._vocabulary.position(row.name)) for row in person.activities]
        views = [replace(person, activities=tuple(row for row, at in rows if at != each)) for each in hidden]
        wanted = hidden[:, None] == np.arange(len(self.study.activities))
        return Examples(self._read(person, views, earlier), wanted.astype(np.float32))

    def vector(self, prepared: Examples | None, model: Model, rng: np.random.Generator) -> Floats:
        if prepared is None:
            return np.zeros(self.size, np.float32)
        inputs, hidden = prepared
        logs, backward = forward(model, inputs)
        update = backward((hidden - np.exp(logs)) / len(hidden))
        for name, contrast in contrasts(model, inputs.known[0] + hidden[0], inputs.conditions[0], rng).items():
            update[name] += CONTRAST_WEIGHT * contrast
        return upload(update)

    def next_model(self, model: Model, state: Model, release: Release) -> tuple[Model, Model]:
        return step(model, release), {}

    def validate(self, model: Model) -> None:
        super().validate(model)
        for name, array in model.items():
            if np.abs(array).max(initial=0) > MAX_WEIGHT:
                raise PeerError(f"{name} of the {self.name} model has a weight beyond ±{MAX_WEIGHT:g}")

    def predict(self, model: Model, person: Person, earlier: Models) -> Floats:
        """Each activity's log-probability of being the next new one. Those already done come last."""
        return np.asarray(forward(model, self._read(person, [person], earlier))[0][0], np.float64)

    def score(self, model: Model, people: Sequence[Person], earlier: Models) -> dict[str, float]:
        rng = np.random.default_rng(0)
        cases = [case for person in people if (case := hide_one(person, self._vocabulary, rng))]
        gains = [
            ndcg(self.predict(model, visible, earlier), known_activities(visible, self._vocabulary), hidden)
            for visible, hidden, _ in cases
        ]
        return {"ndcg_at_5": float(np.mean(gains))} if gains else {}

    def alternatives(self, model: Model, position: int) -> list[int]:
        """The rest of a rejected activity's cluster, the most alike first. Its nearest others fill a small cluster."""
        from sklearn.cluster import AgglomerativeClustering
        from sklearn.preprocessing import normalize

        count = len(self.study.activities)
        if count < 2:
            return []
        # Activities are alike if the same people do them, however many those are.
        points = np.vstack([model["bottom"], model["skip"][1:]]).T.astype(np.float64)
        points = normalize(points - points.mean(axis=0))
        labels = AgglomerativeClustering(-(-count // CLUSTER_SIZE)).fit_predict(points)
        outside = labels != labels[position]
        others = [int(each) for each in np.lexsort((-points @ points[position], outside)) if each != position]
        return others[: max(int((~outside).sum()), CLUSTER_SIZE) - 1]

    def _read(self, person: Person, views: Sequence[Person], earlier: Models) -> Inputs:
        """A row for each view of the person's history."""
        known = np.array([known_activities(view, self._vocabulary) for view in views], np.float32)
        group = group_of(earlier["groups"], person) if "groups" in earlier else None
        rows = [conditions(view, int(done), group) for view, done in zip(views, known.sum(axis=1), strict=True)]
        scores = np.zeros((len(views), 2, known.shape[1]), np.float32)
        if "cube" in earlier:
            # What the cube says of anyone at all is popularity, which the skip path already holds.
            scores[:] = np.array([self._cube_scores(view, earlier) for view in views])
            scores -= self._cube_scores(Person(), earlier)
        return Inputs(known, np.array(rows, np.float32), scores)

    def _cube_scores(self, person: Person, earlier: Models) -> Floats:
        return np.array(similarity_and_preference(earlier["cube"], person, self.study))

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.study)
