"""How a device scales its update, and how the RSP turns the noisy mean into a step.

The RSP takes a diagonal Newton step. The loss curves in proportion to an activity's popularity, which the model
itself holds, so a few rounds are enough and no optimiser state has to be learned from noisy releases.
"""

import numpy as np

from pripro_common.arrays import Floats, Model
from pripro_common.learning.updates import flatten, unflatten
from pripro_common.tasks.contract import Release
from pripro_common.tasks.exercise_network import log_softmax

MAX_WEIGHT = 100.0
EMPHASIS = {"skip": 1.1, "bottom": 0.75, "upper": 0.5, "conditions": 0.5, "gains": 0.3}
"""Each part's scale in an update. All parts share its length, and a part with more of it suffers less from noise."""
NOISE_ALLOWED = 0.14
"""A weight's step is halved where it would carry this much noise, and shrinks fast beyond."""
LONGEST_STEP = 0.5
"""However hard liars push. Popularity has further to go, and gets twice this and twice the noise."""


def upload(downhill: Model) -> Floats:
    return flatten({name: array * EMPHASIS[name] for name, array in downhill.items()})


def step(model: Model, release: Release) -> Model:
    curvature = np.exp(log_softmax(model["skip"][0])) + 0.2 / max(model["skip"].shape[1], 1)
    rates = {"skip": 0.7 / curvature, "bottom": 1.4 / curvature, "upper": 1, "conditions": 3, "gains": 0.7}
    # Steps shrink to a half over the rounds, which averages the noise.
    left = 1 - (release.number - 1) / max(release.rounds - 1, 1) / 2
    moved = {}
    for name, mean in unflatten(release.mean, model).items():
        room = np.ones(mean.shape)
        if name == "skip":
            room[0] = 2
        rate = np.asarray(rates[name]) / EMPHASIS[name] / room
        rate /= 1 + (rate * release.noise / NOISE_ALLOWED) ** 2
        change = left * room * LONGEST_STEP * np.tanh(rate * mean / LONGEST_STEP)
        moved[name] = (model[name] + change).clip(-MAX_WEIGHT, MAX_WEIGHT)
    # Liars may mute the cube, but not turn it upside down.
    return moved | {"gains": moved["gains"].clip(0)}
