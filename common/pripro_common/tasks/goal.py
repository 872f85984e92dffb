"""The chance, at each hour, that the day ends at or above the step goal.

The person's own history gives a first answer. An LSTM over the day's hours, with a linear path around it, then
shifts that answer and sets how sure it is. The network never sees the goal, so one pass serves many goals, and
a higher goal is never given a higher chance.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from pripro_common.arrays import Floats, Model
from pripro_common.errors import PeerError
from pripro_common.learning import lstm
from pripro_common.learning.fedadam import fedadam, flatten, unflatten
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
KEPT_DAYS = 56
"""The most days that a device keeps ready for training."""
BATCH_DAYS = 14
"""The most days that it trains on in one round."""
BLOCK_DAYS = 64
GOALS = 4
"""Goals drawn for each training day."""
GOAL_RANGE = 1500, 20_000
HOUR_WEIGHTS = np.where(SCORED_HOURS, 1, 0.2).astype(np.float32)
T = dict(gain=8.0, rate=0.1, mom=0.6, floor=0.05, lstm=0.3, head=1.0, sharp=0.5, lr_lstm=0.1, lr_head=0.5, decay=1.0, nz=0.05)


class Examples(NamedTuple):
    hours: Hours
    totals: Floats


class Goal(Task):
    name = "goal"
    sends = "an update to a network that predicts whether a day's step goal will be reached"
    publishes = "that network, which gives each hour the chance of reaching any step goal"
    inputs = ("steps",)

    class Settings(TaskSettings, frozen=True, kw_only=True):
        layers: Annotated[int, Meta(ge=1, le=4, description="Stacked LSTM layers.")] = 1
        hidden: Annotated[int, Meta(ge=1, le=128, description="The width of each layer.")] = 32

    settings: Settings

    def default_rounds(self) -> int:
        return int(np.clip(self.study.participants // 10, 3, 30))

    def first_model(self, earlier: Models, rng: np.random.Generator) -> Model:
        """It answers from own history alone, so it is of use before any round."""
        return {
            **lstm.first_weights(FEATURES, self.settings.hidden, self.settings.layers, rng),
            "head": np.zeros((3, self.settings.hidden), np.float32),
            "skip": np.zeros((3, FEATURES), np.float32),
        }

    def prepare(self, person: Person, earlier: Models) -> Examples:
        total = totals(person.days)
        days = np.flatnonzero(total >= MIN_DAY_STEPS)[-KEPT_DAYS:]
        hours = describe(person).of_days(days)
        return Examples(hours._replace(features=hours.features.astype(np.float16)), total[days])

    def vector(self, prepared: Examples, model: Model, rng: np.random.Generator) -> Floats:
        days = rng.permutation(len(prepared.totals))[:BATCH_DAYS]
        if not len(days):
            return np.zeros(self.size, np.float32)
        # One goal from each part of the range, evenly in square roots.
        places = (np.arange(GOALS)[:, None, None] + rng.random((GOALS, len(days), 1))) / GOALS
        goals = (np.interp(places, (0, 1), np.sqrt(GOAL_RANGE)) ** 2).astype(np.float32)
        hours = prepared.hours.of_days(days)
        chances, backward = self.forward(model, hours, goals)
        errors = ((prepared.totals[days, None] >= goals) - chances) * HOUR_WEIGHTS
        downhill = backward(errors * (T["gain"] / (GOALS * HOURS * max(len(days), 7))))
        return flatten(downhill) * self._by_block(T["lstm"], T["head"], T["sharp"])

    def _by_block(self, body: float, head: float, sharp: float) -> Floats:
        rows = np.array([[1], [sharp], [sharp]], np.float32)
        factors = {"skip": rows, "head": rows * head}
        return flatten({n: np.full(s, factors.get(n, body), np.float32) for n, s in self.shapes.items()})

    def next_model(self, model: Model, state: Model, release: Release) -> tuple[Model, Model]:
        left = 1 - T["decay"] * (release.number - 1) / release.rounds
        rate = T["rate"] * left / (1 + (release.noise / T["nz"]) ** 2)
        rates = rate * self._by_block(T["lr_lstm"], T["lr_head"], T["sharp"])
        return fedadam(model, state, release.mean, rates, momentum=T["mom"], floor=T["floor"])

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
        shift, bounded = outputs[0], np.tanh(outputs[1:] / 2)
        missing = goals - hours.so_far
        needed = np.sqrt(np.maximum(missing, 0))
        # Two views of the margin, both falling as the goal rises; their mix sets how the tails lean.
        plain = (hours.usual - needed) / hours.spread
        ratio = np.log((np.maximum(hours.usual, 0) + 5) / (needed + 5)) * (np.maximum(hours.usual, 0) + 5) / hours.spread
        margins = np.stack([plain, ratio], axis=1) * (0.9 * np.exp(2 * bounded))
        logits = shift + margins.sum(axis=1)

        def backward(by_logits: Floats) -> Model:
            by_logits = (by_logits * (missing > 0)).astype(features.dtype)
            by_gains = (by_logits[:, None] * margins).sum(axis=0) * (1 - bounded**2)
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
