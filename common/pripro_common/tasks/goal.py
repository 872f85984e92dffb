"""The chance, at each hour, that the day ends at or above the step goal.

The person's own history gives a first answer. An LSTM over the day's hours, with a linear path around it, then
shifts that answer and sets how sure it is. The network never sees the goal, so one pass serves many goals, and
a higher goal is never given a higher chance. Last, the device weighs the result against the person's earlier days.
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
from pripro_common.learning.examples import evenly_spread
from pripro_common.learning.updates import anchored_step, flatten
from pripro_common.learning.weighing import TrackRecord
from pripro_common.person import DEFAULT_GOAL, HOURS, Days, Person
from pripro_common.tasks.contract import Models, Release, Task, TaskSettings
from pripro_common.tasks.goal_features import (
    FEATURES,
    LEADING,
    MIN_DAY_STEPS,
    SCORED_HOURS,
    Hours,
    count_before,
    describe,
    own_history,
    questions,
    totals,
)

MAX_WEIGHT = 100.0
KEPT_DAYS = 28
"""The most days that a device keeps ready for training."""
BATCH_DAYS = 14
"""The most days that it trains on in one round."""
FIRST_BLOCK_DAYS, BLOCK_DAYS = 8, 64
GOALS = 4
"""Goals drawn for each training day."""
GOAL_RANGE = 1500, 20_000
HOUR_WEIGHTS = np.where(SCORED_HOURS, 1, 0.2).astype(np.float32)
SLOPE = 0.85
"""Each of two margins starts at half of 1.7, the factor that turns a normal deviate into a logit."""
UPDATE_SCALE = 30.0
"""It makes a usual update as long as is allowed, so that a liar pushes little harder than an honest device."""
TRIAL_GOALS = 3000, 5000, 7500, 10_500, 14_000
"""A device judges forecasts on these, and not on its own goal, so that a higher goal still gets no higher chance."""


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
        pull: Annotated[
            float, Meta(ge=0, le=10, description="Towards the first model: less learns more, and lets liars do more.")
        ] = 0.4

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
        days = evenly_spread(np.flatnonzero(total >= MIN_DAY_STEPS), KEPT_DAYS)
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
        rate = 0.7 * left / (1 + (release.noise / 0.14) ** 6)
        return anchored_step(model, state, release.mean * self._emphasis, rate, self.settings.pull, MAX_WEIGHT)

    @cached_property
    def _emphasis(self) -> Floats:
        """Each weight's scale, both in an update and in a step.

        All weights share an update's length. The more of it goes where people agree, the harder they push back.
        """
        skip = np.full((3, FEATURES), [[0.3], [0.12], [0.12]])
        skip[0, :LEADING] = 1
        skip[:, 0] = 0.5, 0.85, 0.85
        network = min(4 / (self.settings.hidden * self.settings.layers) ** 0.5, 1)
        scales = {"skip": skip, "head": np.array([[0.5], [0.2], [0.2]]) * network}
        return flatten({name: np.full(shape, scales.get(name, network), "f4") for name, shape in self.shapes.items()})

    def validate(self, model: Model) -> None:
        super().validate(model)
        for name, array in model.items():
            if np.abs(array).max() > MAX_WEIGHT:
                raise PeerError(f"{name} of the {self.name} model has a weight beyond ±{MAX_WEIGHT:g}")

    def predict(self, model: Model, person: Person, earlier: Models) -> Floats:
        """The chance at each hour:00, (days, 24), of reaching the person's goal; 1 where it is already reached."""
        goals = np.array([goal_of(person), *(TRIAL_GOALS if self.wary else ())], np.float32)[:, None, None]
        hours = describe(person)
        published = self._chances(model, hours, goals)
        if not self.wary:
            return np.asarray(published[0])
        first = _chances_of(_margins(hours, goals).sum(axis=1), hours, goals)
        return _personalised(published, first, person.days, goals)

    def score(self, model: Model, people: Sequence[Person], earlier: Models) -> dict[str, float]:
        asked = [questions(person.days, goal_of(person)) for person in people]
        if not any(scored.any() for scored, _ in asked):
            return {}
        scored, reached = (np.concatenate(each) for each in zip(*asked, strict=True))
        chances = np.concatenate([self.predict(model, person, earlier) for person in people])
        return measure(chances[scored], reached[scored])

    def forward(self, model: Model, hours: Hours, goals: Floats) -> tuple[Floats, Callable[[Floats], Model]]:
        """Chances (goals, days, 24) for `goals` (goals, days, 1).

        The function returned with them turns a gradient by their logits into one by the weights.
        """
        features = np.ascontiguousarray(hours.features.transpose(2, 0, 1), model["skip"].dtype)
        memory, lstm_backward = lstm.run(model, features, self.settings.layers)
        outputs = (model["skip"] @ features + model["head"] @ memory).transpose(1, 2, 0)
        shift, gains = outputs[0], np.tanh(outputs[1:] / 2)
        margins = _margins(hours, goals) * np.exp(2 * gains)

        def backward(by_logits: Floats) -> Model:
            by_logits = (by_logits * (goals > hours.so_far)).astype(features.dtype)
            by_gains = (by_logits[:, None] * margins).sum(axis=0) * (1 - gains**2)
            by_outputs = np.concatenate([by_logits.sum(axis=0)[None], by_gains]).transpose(2, 0, 1)
            return {
                "skip": np.tensordot(by_outputs, features, ([0, 2], [0, 2])),
                "head": np.tensordot(by_outputs, memory, ([0, 2], [0, 2])),
                **lstm_backward(model["head"].T @ by_outputs),
            }

        return _chances_of(shift + margins.sum(axis=1), hours, goals), backward

    def _chances(self, model: Model, hours: Hours, goals: Floats) -> Floats:
        count = len(hours.so_far)
        chances = np.empty((len(goals), count, HOURS))
        # BLAS rounds differently by batch size. Blocks of fixed sizes keep a new day from moving an old answer at all.
        start, size = 0, FIRST_BLOCK_DAYS
        while start < count:
            days = np.minimum(np.arange(start, start + size), count - 1)
            chances[:, start : start + size] = self.forward(model, hours.of_days(days), goals)[0][:, : count - start]
            start, size = start + size, BLOCK_DAYS
        return chances


def _margins(hours: Hours, goals: Floats) -> Floats:
    """Two views of the margin, (goals, 2, days, 24). Both fall as the goal rises; their mix sets how the tails lean."""
    needed = np.sqrt(np.maximum(goals - hours.so_far, 0))
    plain = hours.expected - needed
    relative = (hours.expected + 5) * np.log((hours.expected + 5) / (needed + 5))
    return np.asarray(np.stack([plain, relative], axis=1) * (SLOPE / hours.spread))


def _chances_of(logits: Floats, hours: Hours, goals: Floats) -> Floats:
    return np.where(goals > hours.so_far, (np.tanh(logits / 2) + 1) / 2, 1)


def _personalised(published: Floats, first: Floats, days: Days, goals: Floats) -> Floats:
    """The chances for `goals[0]`, with each weight fitted to how the other goals fared on earlier days."""
    scored, reached = questions(days, goals)
    scored[0] = False
    record = TrackRecord(reached, scored)
    trusted = record.blend(first, published, prior=1, firmness=0.03)
    # Plain counts know the shape of this person's days, once there are enough of them.
    known = count_before(totals(days) >= MIN_DAY_STEPS)
    mixed = record.blend(trusted, own_history(days, goals, trusted), prior=0.4 * known / (known + 25), firmness=0.08)
    # Calibration: up to about half a logit either way.
    room = mixed * (1 - mixed) / 2
    return np.asarray(record.blend(mixed - room, mixed + room, prior=0.5, firmness=1.5)[0])


def goal_of(person: Person) -> int:
    return person.profile.goal or DEFAULT_GOAL


def measure(chances: Floats, reached: NDArray[np.bool_]) -> dict[str, float]:
    """The Brier score, and the mean gap between chance and outcome over ten equal bins."""
    errors = chances - reached
    gaps = np.bincount(np.minimum(chances * 10, 9).astype(int), errors)
    return {"brier": float(np.mean(errors**2)), "calibration_error": float(np.abs(gaps).sum() / len(errors))}
