"""The study's result: mean steps, adherence and sitting, each with an interval that includes the noise.

For each group that they are in, a person sends a 1, then each figure x (from -1 to 1) and its slack 1 - x². The slack
gives the variance between people at no cost, as x and its slack together are never longer than 1.
"""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from pripro_common.arrays import Floats, Model
from pripro_common.errors import PeerError
from pripro_common.person import Person
from pripro_common.tasks.contract import Models, Release, Task, TaskSettings
from pripro_common.tasks.outcomes_figures import FIGURES, GROUPS, SITTING, Breakdown, Figure, figures_of, groups_of
from pripro_common.tasks.outcomes_intervals import MOST_NOISE, Noisy, mean_interval

COLUMNS = "figure", "group", "estimate", "low", "high", "contributors"
COUNT_WEIGHT = 0.8
"""Against a figure's 1. Noise on a count matters less, as figures are centred."""
FEWEST_PEOPLE = {"bmi": 300, "smoking": 600, "history": 600}
"""With fewer, the default share tells little of a breakdown's groups, and it adds noise to the other figures."""


class Outcomes(Task):
    name = "outcomes"
    sends = (
        "its owner's mean daily steps, share of days at the goal and hours of sitting, with their BMI class, smoking "
        "and health history if the study compares those"
    )
    publishes = "the means of those figures, with 95% intervals that include the noise"
    inputs = ("steps",)
    after = ("goal", "sedentary", "groups", "cube", "exercise")
    iterative = False

    class Settings(TaskSettings, frozen=True, kw_only=True):
        share: Annotated[float, Meta(gt=0, le=1e6, description="Its part of the budget, relative to the others.")] = 0.3
        breakdowns: (
            Annotated[
                list[Breakdown],
                Meta(description='Left out, it fits the cohort: breakdowns = ["bmi", "smoking", "history"]'),
            ]
            | None
        ) = None

    settings: Settings

    @cached_property
    def parts(self) -> list[str]:
        fitting = [name for name, fewest in FEWEST_PEOPLE.items() if self.study.participants >= fewest]
        chosen = fitting if self.settings.breakdowns is None else self.settings.breakdowns
        return [name for name in GROUPS if name == "everyone" or name in chosen]

    @cached_property
    def size(self) -> int:
        return sum(len(GROUPS[part]) * len(_weights(part)) for part in self.parts)

    @property
    def bearable_noise(self) -> float:
        return MOST_NOISE * _scale(self.parts)

    def first_model(self, earlier: Models, rng: np.random.Generator) -> Model:
        """Each part has a row of sums for each group. `noise` is that on one released sum, before any weight."""
        sums = {part: np.zeros((len(GROUPS[part]), len(_weights(part)))) for part in self.parts}
        return sums | {"noise": np.zeros(1), "uploads": np.zeros(1)}

    def prepare(self, person: Person, earlier: Models) -> Floats:
        figures, groups, blocks = figures_of(person), groups_of(person.profile), []
        for part in self.parts:
            rows = np.zeros((len(GROUPS[part]), len(_weights(part))))
            if figures and groups[part] is not None:
                centred = np.array([each.centred(figures[each]) for each in _figures(part)])
                rows[groups[part]] = 1, *centred, *(1 - centred**2)
            blocks.append((rows * _weights(part)).ravel())
        return np.concatenate(blocks) * _scale(self.parts)

    def vector(self, prepared: Floats, model: Model, rng: np.random.Generator) -> Floats:
        return prepared

    def next_model(self, model: Model, state: Model, release: Release) -> tuple[Model, Model]:
        """Several releases are averaged."""
        fresh = {"sums": release.mean * release.count, "uploads": np.array([release.count]), "releases": np.ones(1)}
        state = {name: state.get(name, 0) + array for name, array in fresh.items()}
        releases = state["releases"]
        left = state["sums"] / releases / _scale(self.parts)
        model = {"noise": release.noise * release.count / np.sqrt(releases), "uploads": state["uploads"] / releases}
        for part in self.parts:
            sums, left = np.split(left, [math.prod(self.shapes[part])])
            model[part] = sums.reshape(self.shapes[part]) / _weights(part)
        return model, state

    def validate(self, model: Model) -> None:
        super().validate(model)
        if model["noise"][0] < 0 or model["uploads"][0] < 0:
            raise PeerError(f"the {self.name} model has a negative noise or number of uploads")

    def predict(self, model: Model, person: Person, earlier: Models) -> list[dict[str, Any]]:
        return self.table(model)

    @staticmethod
    def table(model: Model) -> list[dict[str, Any]]:
        """Rows with the keys in COLUMNS. Where noise drowns a figure, all but its figure and group are None."""
        parts = [part for part in GROUPS if part in model]
        uploads, rows = float(model["uploads"][0]), []
        for part in parts:
            figures, noises = _figures(part), float(model["noise"][0]) / _scale(parts) / _weights(part)
            for group, sums in zip(GROUPS[part], model[part].tolist(), strict=True):
                count, *others = map(Noisy, sums, noises.tolist())
                for figure, total, slack in zip(figures, others, others[len(figures) :], strict=False):
                    found: list[float | None] = [None] * 4
                    if interval := mean_interval(count, total, slack, uploads):
                        found = [*(round(figure.in_units(x), 3) for x in interval), round(min(count.value, uploads))]
                    rows.append(dict(zip(COLUMNS, (figure.name, group, *found), strict=True)))
        return rows


def _figures(part: str) -> tuple[Figure, ...]:
    return FIGURES if part == "everyone" else (SITTING,)


def _weights(part: str) -> Floats:
    return np.array([COUNT_WEIGHT] + [1.0] * 2 * len(_figures(part)))


def _scale(parts: Iterable[str]) -> float:
    """It makes the longest possible vector exactly 1 long, so that clipping never shrinks anyone's count."""
    return 1 / math.sqrt(sum(COUNT_WEIGHT**2 + len(_figures(part)) for part in parts))
