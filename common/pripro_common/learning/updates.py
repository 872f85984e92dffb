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


def anchored_step(
    model: Model, state: Model, update: Floats, rate: float, pull: float, limit: float
) -> tuple[Model, Model]:
    """One step along `update`, which points downhill, and back towards the first model. No weight passes `limit`.

    A weight comes to rest at update / pull from its first value, so a steady lie moves it by a bounded amount however
    many rounds it lasts. Adam would instead give a full step to any direction in which honest devices are silent.
    """
    weights = flatten(model)
    first = state.get("first", weights)
    moved = weights + rate * update - min(rate * pull, 1) * (weights - first)
    return unflatten(moved.clip(-limit, limit), model), {"first": first}
