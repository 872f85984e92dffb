"""The exercise network: a stack of RBMs over a person's activities, conditioned on who they are.

skip        (TRAITS, activities)          from the traits straight to the activities; row 0 is their popularity
bottom      (hidden, activities)          the first RBM, whose visible units are the activities
upper       (layers - 1, hidden, hidden)  the other RBMs
conditions  (hidden, CONDITIONS)          from profile and group to the first hidden units
gains       (2,)                          on the cube's similarity and preference
"""

from collections.abc import Callable

import numpy as np

from pripro_common.arrays import Floats, Model
from pripro_common.learning import rbm
from pripro_common.tasks.exercise_features import TRAITS, Inputs

CHAINS = 4
"""Gibbs chains for each person."""
NOT_NEW = 30
"""How far an activity that the person already does is put below every other."""


def forward(model: Model, inputs: Inputs) -> tuple[Floats, Callable[[Floats], Model]]:
    """Log-probabilities of the next new activity, (rows, activities).

    The function returned with them turns a gradient by their logits into one by the weights.
    """
    known, conditions, scores = inputs
    traits = conditions[:, :TRAITS]
    field = known @ model["bottom"].T + conditions @ model["conditions"].T
    means, stack_backward = rbm.settle(list(model["upper"]), field)
    logits = traits @ model["skip"] + means @ model["bottom"] + model["gains"] @ scores

    def backward(by_logits: Floats) -> Model:
        by_field, by_upper = stack_backward(by_logits @ model["bottom"].T)
        return {
            "skip": traits.T @ by_logits,
            "bottom": means.T @ by_logits + by_field.T @ known,
            "upper": np.array(by_upper, by_field.dtype).reshape(model["upper"].shape),
            "conditions": by_field.T @ conditions,
            "gains": np.einsum("rsa,ra->s", scores, by_logits),
        }

    return log_softmax(np.where(known, logits.min(axis=1, keepdims=True, initial=0) - NOT_NEW, logits)), backward


def contrasts(model: Model, done: Floats, conditions: Floats, rng: np.random.Generator) -> Model:
    """Contrastive divergence for each RBM in turn, on one person: `done` is 1 for each of their activities."""
    # The visible biases expect as many activities as the person has, so the weights learn which go together.
    logits = log_softmax(conditions[:TRAITS] @ model["skip"]) + np.log(done.sum())
    # A unit of -1 or 1 takes half the logit, and so half the weights.
    weights, bias = model["bottom"] / 2, model["conditions"] @ conditions
    bottom, hidden = rbm.contrast(weights, np.tile(2 * done - 1, (CHAINS, 1)), logits / 2, bias, rng)
    upper = np.empty_like(model["upper"])
    for layer, weights in enumerate(model["upper"]):
        upper[layer], hidden = rbm.contrast(weights, rbm.sample(hidden, rng), 0, 0, rng)
    return {"bottom": bottom / 2, "upper": upper}


def log_softmax(logits: Floats) -> Floats:
    lowered = logits - logits.max(axis=-1, keepdims=True, initial=-np.inf)
    return np.asarray(lowered - np.log(np.exp(lowered).sum(axis=-1, keepdims=True).clip(1)))
