"""The chance, at each hour, that the day ends at or above the step goal.

The person's own history gives a first answer. An LSTM over the day's hours, with a linear path around it, then
shifts that answer and sets how sure it is. The network never sees the goal, so one pass serves many goals, and
a higher goal is never given a higher chance.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from pripro_common.arrays import Floats, Model
from pripro_common.errors import PeerError
from pripro_common.learning import lstm
from pripro_common.learning.fedadam import fedadam, flatten
from pripro_common.person import DEFAULT_GOAL, HOURS, Person
from pripro_common.tasks.contract import Models, Release, Task, TaskSettings
from pripro_common.tasks.goal_features import (
    FEATURES,
    MIN_DAY_STEPS,
    SCORED_HOURS,
    Hours,
    describe,
    questions,
    totals,
)

MAX_WEIGHT = 100.0
KEPT_DAYS = 28
"""The most days that a device keeps ready for training."""
BATCH_DAYS = 14
"""The most days that it trains on in one round."""
BLOCK_DAYS = 64
GOALS = 4
"""Goals drawn for each training day."""
GOAL_RANGE = 1500, 20_000
HOUR_WEIGHTS = np.where(SCORED_HOURS, 1, 0.2).astype(np.float32)
SLOPE = 0.85
"""Each of two margins starts at half of 1.7, the factor that turns a normal deviate into a logit."""
UPDATE_SCALE = 8.0
"""It makes a usual update nearly 1 long: shorter drowns in noise, and longer is clipped, which biases the chances."""


class Examples(NamedTuple):
    """The days that a device trains on."""

    hours: Hours
    totals: Floats


class Goal(Task):
    name = "goal"
    sends = "an update to a network that predicts whether a day's step goal will be reached"
    publishes = "that network, which gives each hour the chance of reaching any step goal"
    inputs = ("steps",)

    class Settings(TaskSettings, frozen=True, kw_only=True):
        layers: Annotated[int, Meta(ge=1, le=4, description="Stacked LSTM layers.")] = 1
        hidden: Annotated[int, Meta(ge=1, le=128, description="The width of each layer.")] = 16

    settings: Settings

    def default_rounds(self) -> int:
        return int(np.clip(self.study.participants // 10, 3, 30))

    def first_model(self, earlier: Models, rng: np.random.Generator) -> Model:
        """It answers from own history alone, so it is of use before any round.

        `head` and `skip` have a row for the shift, then one for the gain on each margin.
        """
        return {
            **lstm.first_weights(FEATURES, self.settings.hidden, self.settings.layers, rng),
            "head": np.zeros((3, self.settings.hidden), np.float32),
            "skip": np.zeros((3, FEATURES), np.float32),
        }

    def prepare(self, person: Person, earlier: Models) -> Examples:
        total = totals(person.days)
        days = np.flatnonzero(total >= MIN_DAY_STEPS)
        days = days[np.linspace(0, len(days) - 1, min(len(days), KEPT_DAYS)).astype(int)]
        hours = describe(person).of_days(days)
        return Examples(hours._replace(features=hours.features.astype(np.float16)), total[days])

    def vector(self, prepared: Examples, model: Model, rng: np.random.Generator) -> Floats:
        days = rng.permutation(len(prepared.totals))[:BATCH_DAYS]
        if not len(days):
            return np.zeros(self.size, np.float32)
        # One goal from each part of the range, evenly in square roots.
        places = (np.arange(GOALS)[:, None, None] + rng.random((GOALS, len(days), 1))) / GOALS
        goals = (np.interp(places, (0, 1), np.sqrt(GOAL_RANGE)) ** 2).astype(np.float32)
        chances, backward = self.forward(model, prepared.hours.of_days(days), goals)
        errors = ((prepared.totals[days, None] >= goals) - chances) * HOUR_WEIGHTS
        # Someone with less than a week weighs less, as their few days are a poorer guide.
        downhill = backward(errors / (GOALS * HOURS * max(len(days), 7)))
        return flatten(downhill) * (UPDATE_SCALE * self._emphasis)

    def next_model(self, model: Model, state: Model, release: Release) -> tuple[Model, Model]:
        # Steps shrink over the rounds, which averages the noise, and all but stop where noise swamps any update.
        left = 1 - (release.number - 1) / release.rounds
        rate = 0.1 * left / (1 + (release.noise / 0.1) ** 4)
        rates = rate * np.minimum(self._emphasis, 1)
        return fedadam(model, state, release.mean, rates, momentum=0.6, floor=0.05)

    @cached_property
    def _emphasis(self) -> Floats:
        """Each weight's scale in an update. A larger LSTM gets less, as every weight brings its own noise."""
        network = min(32 / (self.settings.hidden * self.settings.layers), 2)
        rows = np.array([[1], [0.5], [0.5]])
        scales = {"skip": rows, "head": rows * network}
        return flatten({name: np.full(shape, scales.get(name, network), "f4") for name, shape in self.shapes.items()})

    def validate(self, model: Model) -> None:
        super().validate(model)
        for name, array in model.items():
            if np.abs(array).max() > MAX_WEIGHT:
                raise PeerError(f"{name} of the {self.name} model has a weight beyond ±{MAX_WEIGHT:g}")

    def predict(self, model: Model, person: Person, earlier: Models) -> Floats:
        """The chance at each hour:00, (days, 24), of reaching the person's goal; 1 where it is already reached."""
        return self._chances(model, [person])

    def score(self, model: Model, people: Sequence[Person], earlier: Models) -> dict[str, float]:
        asked = [questions(person.days, goal_of(person)) for person in people]
        if not any(scored.any() for scored, _ in asked):
            return {}
        scored, reached = (np.concatenate(each) for each in zip(*asked, strict=True))
        return measure(self._chances(model, people)[scored], reached[scored])

    def forward(self, model: Model, hours: Hours, goals: Floats) -> tuple[Floats, Callable[[Floats], Model]]:
        """Chances (goals, days, 24) for `goals` (goals, days, 1).

        The function returned with them turns a gradient by their logits into one by the weights.
        """
        features = np.ascontiguousarray(hours.features.transpose(2, 0, 1), model["skip"].dtype)
        memory, lstm_backward = lstm.run(model, features, self.settings.layers)
        outputs = (model["skip"] @ features + model["head"] @ memory).transpose(1, 2, 0)
        shift, gains = outputs[0], np.tanh(outputs[1:] / 2)
        missing = goals - hours.so_far
        needed = np.sqrt(np.maximum(missing, 0))
        # Two views of the margin, both falling as the goal rises; their mix sets how the tails lean.
        plain = hours.expected - needed
        relative = (hours.expected + 5) * np.log((hours.expected + 5) / (needed + 5))
        margins = np.stack([plain, relative], axis=1) * (SLOPE * np.exp(2 * gains) / hours.spread)
        logits = shift + margins.sum(axis=1)

        def backward(by_logits: Floats) -> Model:
            by_logits = (by_logits * (missing > 0)).astype(features.dtype)
            by_gains = (by_logits[:, None] * margins).sum(axis=0) * (1 - gains**2)
            by_outputs = np.concatenate([by_logits.sum(axis=0)[None], by_gains]).transpose(2, 0, 1)
            return {
                "skip": np.tensordot(by_outputs, features, ([0, 2], [0, 2])),
                "head": np.tensordot(by_outputs, memory, ([0, 2], [0, 2])),
                **lstm_backward(model["head"].T @ by_outputs),
            }

        return np.where(missing > 0, (np.tanh(logits / 2) + 1) / 2, 1), backward

    def _chances(self, model: Model, people: Sequence[Person]) -> Floats:
        """Everyone's days, one after another."""
        hours = Hours(*(np.concatenate(each, axis=-2) for each in zip(*map(describe, people), strict=True)))
        goals = np.concatenate([np.full((len(person.days), 1), goal_of(person), np.float32) for person in people])
        chances = np.empty((len(goals), HOURS))
        # BLAS rounds differently by batch size. Blocks of one size keep a new day from moving an old answer at all.
        for start in range(0, len(goals), BLOCK_DAYS):
            days = np.minimum(np.arange(start, start + BLOCK_DAYS), len(goals) - 1)
            block = chances[start : start + BLOCK_DAYS]
            block[:] = self.forward(model, hours.of_days(days), goals[None, days])[0][0, : len(block)]
        return chances


def goal_of(person: Person) -> int:
    return person.profile.goal or DEFAULT_GOAL


def measure(chances: Floats, reached: NDArray[np.bool_]) -> dict[str, float]:
    """The Brier score, and the mean gap between chance and outcome over ten equal bins."""
    errors = chances - reached
    gaps = np.bincount(np.minimum(chances * 10, 9).astype(int), errors)
    return {"brier": float(np.mean(errors**2)), "calibration_error": float(np.abs(gaps).sum() / len(errors))}
