"""The sedentary share of the worn minutes in each six-hour block, forecast at its start.

The person's own history gives a first answer. A stacked LSTM over the hours just before the block, with a linear
path around it, then shifts that answer.
"""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from pripro_common.arrays import Floats, Model
from pripro_common.errors import PeerError
from pripro_common.learning import lstm
from pripro_common.learning.fedadam import flatten, unflatten
from pripro_common.person import HOURS, Days, Person
from pripro_common.sitting import by_hour
from pripro_common.tasks import sedentary_features
from pripro_common.tasks.contract import Models, Release, Task, TaskSettings
from pripro_common.tasks.sedentary_features import (
    BLOCK_HOURS,
    BLOCKS,
    FEATURES,
    HISTORY_DAYS,
    SIGNALS,
    Blocks,
    describe,
    questions,
    shares,
)

MAX_WEIGHT = 100.0
KEPT_BLOCKS = 128
"""The most blocks that a device keeps ready for training."""
BATCH_BLOCKS = 48
"""The most that it trains on in one round."""
CHUNK_BLOCKS = 128
UPDATE_SCALE = 8.0
"""It makes a usual update about 1 long, so that a liar's counts for no more than anyone's."""
RATE = 0.1
NETWORK = 0.5
TRUST = 0.1
"""The sum of squared shifts at which a person's own blocks weigh as much as the published model's word."""


class Examples(NamedTuple):
    """The blocks that a device trains on."""

    blocks: Blocks
    shares: Floats


class Forecast(NamedTuple):
    """For the six hours from `start`:00."""

    start: int
    share: float
    known_hours: int
    """How many hours of own history it rests on. With none, it describes people in general."""
    estimated: bool
    """Whether any of those were estimated from steps."""


class Sedentary(Task):
    name = "sedentary"
    sends = "an update to a network that forecasts how much of the next six hours is spent sitting"
    publishes = "that network, which gives the sedentary share of each six-hour block"
    inputs = ("steps",)

    class Settings(TaskSettings, frozen=True, kw_only=True):
        layers: Annotated[int, Meta(ge=1, le=4, description="Stacked LSTM layers.")] = 2
        hidden: Annotated[int, Meta(ge=1, le=128, description="The width of each layer.")] = 4
        dropout: Annotated[float, Meta(ge=0, le=0.9, description="The share dropped between layers.")] = 0.2
        look_back: Annotated[int, Meta(ge=1, le=HOURS, description="The hours that the LSTM reads.")] = 6

    settings: Settings

    def default_rounds(self) -> int:
        return int(np.clip(self.study.participants // 50, 3, 12))

    def first_model(self, earlier: Models, rng: np.random.Generator) -> Model:
        """It answers from own history alone, so it is of use before any round."""
        return {
            **lstm.first_weights(SIGNALS, self.settings.hidden, self.settings.layers, rng),
            "head": np.zeros(self.settings.hidden, np.float32),
            "skip": np.zeros(FEATURES, np.float32),
        }

    def prepare(self, person: Person, earlier: Models) -> Examples:
        actual = shares(by_hour(person.days)).ravel()
        worn = np.flatnonzero(~np.isnan(actual))
        kept = worn[np.linspace(0, len(worn) - 1, min(len(worn), KEPT_BLOCKS)).astype(int)]
        return Examples(describe(person, self.settings.look_back).at(kept), actual[kept].astype(np.float32))

    def vector(self, prepared: Examples, model: Model, rng: np.random.Generator) -> Floats:
        chosen = rng.permutation(len(prepared.shares))[:BATCH_BLOCKS]
        if not len(chosen):
            return np.zeros(self.size, np.float32)
        blocks = prepared.blocks.at(chosen)
        shifts, backward = self.forward(model, blocks, rng)
        # Someone with less than a week weighs less, as their few blocks are a poorer guide.
        downhill = backward((prepared.shares[chosen] - blocks.expected - shifts) / max(len(chosen), 20))
        return flatten(downhill) * (UPDATE_SCALE * self._emphasis)

    def next_model(self, model: Model, state: Model, release: Release) -> tuple[Model, Model]:
        left = 1 - (release.number - 1) / release.rounds
        rate = RATE * left / (1 + (release.noise / 0.05) ** 2)
        return unflatten(flatten(model) + rate * self._emphasis * release.mean, model), {}

    @cached_property
    def _emphasis(self) -> Floats:
        scales = {"skip": 1, "head": NETWORK}
        return flatten({name: np.full(shape, scales.get(name, 4), "f4") for name, shape in self.shapes.items()})

    def validate(self, model: Model) -> None:
        super().validate(model)
        if np.abs(flatten(model)).max() > MAX_WEIGHT:
            raise PeerError(f"the {self.name} model has a weight beyond ±{MAX_WEIGHT:g}")

    def predict(self, model: Model, person: Person, earlier: Models) -> Floats:
        """The share of the blocks from 0, 6, 12 and 18, (days, 4), each from earlier hours alone."""
        blocks = describe(person, self.settings.look_back)
        count = len(blocks.expected)
        shifts = np.empty(count)
        # BLAS rounds differently by batch size. Chunks of one size keep a new day from moving an old answer at all.
        for start in range(0, count, CHUNK_BLOCKS):
            chunk = blocks.at(np.minimum(np.arange(start, start + CHUNK_BLOCKS), count - 1))
            shifts[start : start + CHUNK_BLOCKS] = self.forward(model, chunk)[0][: count - start]
        expected, shifts = blocks.expected.reshape(-1, BLOCKS), shifts.reshape(-1, BLOCKS)
        if self.wary:
            shifts = _weighed(shifts, shares(by_hour(person.days)) - expected, person.days)
        return (expected + shifts).clip(0, 1)

    def forecast(self, model: Model, person: Person, date: datetime.date, hour: int) -> Forecast:
        """For the block that holds this hour, as at its start. It reads only the weeks that bear on it."""
        day, block = np.datetime64(date, "D"), hour // BLOCK_HOURS
        dates = person.days.dates
        days = person.days[(dates >= day - 2 * HISTORY_DAYS - 2) & (dates <= day)]
        if day not in days.dates:
            columns = days.steps, days.wear_minutes, days.sedentary_minutes, days.calories
            blank = np.full((1, HOURS), np.nan, np.float32)
            days = Days(np.append(days.dates, day), *(np.vstack([column, blank]) for column in columns))
        share = self.predict(model, replace(person, days=days), {})[-1, block]
        sitting = by_hour(days)
        read = slice(np.searchsorted(days.dates, day - HISTORY_DAYS) * HOURS, block * BLOCK_HOURS - HOURS)
        known, estimated = np.count_nonzero(sitting.worn.ravel()[read]), sitting.estimated.ravel()[read].any()
        return Forecast(block * BLOCK_HOURS, float(share), int(known), bool(estimated))

    def score(self, model: Model, people: Sequence[Person], earlier: Models) -> dict[str, float]:
        errors = []
        for person in people:
            scored, actual = questions(person.days)
            errors.extend((self.predict(model, person, earlier) - actual)[scored])
        return measure(np.array(errors)) if errors else {}

    def forward(
        self, model: Model, blocks: Blocks, rng: np.random.Generator | None = None
    ) -> tuple[Floats, Callable[[Floats], Model]]:
        """Each block's shift from the share that own history expects; with dropout if given `rng`.

        The function returned with them turns a gradient by the shifts into one by the weights.
        """
        dropout = lstm.Dropout(self.settings.dropout, rng) if rng else None
        memory, lstm_backward = lstm.run(model, blocks.hours, self.settings.layers, dropout)

        def backward(by_shifts: Floats) -> Model:
            by_memory = np.zeros_like(memory)
            by_memory[-1] = model["head"][:, None] * by_shifts
            return {"skip": blocks.features @ by_shifts, "head": memory[-1] @ by_shifts, **lstm_backward(by_memory)}

        return model["skip"] @ blocks.features + model["head"] @ memory[-1], backward


def _weighed(shifts: Floats, missed: Floats, days: Days) -> Floats:
    """The shifts, scaled by how far earlier ones made up for what own history `missed`."""
    agreed, claimed = sedentary_features.earlier(np.nan_to_num([shifts * missed, shifts**2 + 0 * missed]), days)
    return np.asarray(shifts * ((agreed + TRUST) / (claimed + TRUST)).clip(0, 1))


def measure(errors: Floats) -> dict[str, float]:
    return {"mse": float(np.mean(errors**2)), "mae": float(np.mean(np.abs(errors)))}
