"""Moves between a model and one flat vector, and the server's optimiser."""

import numpy as np

from pripro_common.arrays import Floats, Model


def flatten(model: Model) -> Floats:
    """All its numbers, by array name, so that the order survives saving and loading."""
    return np.concatenate([model[name].ravel() for name in sorted(model)])


def unflatten(vector: Floats, like: Model) -> Model:
    names = sorted(like)
    parts = np.split(vector.astype(np.float32), np.cumsum([like[name].size for name in names])[:-1])
    return {name: part.reshape(like[name].shape) for name, part in zip(names, parts, strict=True)}


def fedadam(
    model: Model,
    state: Model,
    update: Floats,
    rate: float | Floats,
    momentum: float = 0.9,
    decay: float = 0.99,
    floor: float = 1e-8,
) -> tuple[Model, Model]:
    """One step of Adam along the devices' mean `update`, which points downhill.

    Updates well below `floor` give steps in proportion, so that mere noise is not blown up to a full step.
    """
    steps = state.get("steps", np.zeros(1)) + 1
    first = momentum * state.get("first", np.zeros(1)) + (1 - momentum) * update
    second = decay * state.get("second", np.zeros(1)) + (1 - decay) * update**2
    direction = first / (1 - momentum**steps) / (np.sqrt(second / (1 - decay**steps)) + floor)
    return unflatten(flatten(model) + rate * direction, model), {"steps": steps, "first": first, "second": second}
