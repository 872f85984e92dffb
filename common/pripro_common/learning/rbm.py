"""Stacked restricted Boltzmann machines: contrastive divergence, and a pass up and down that can be fine-tuned.

Every unit is -1 or 1, so its mean is the tanh of its field, and the energy is -(a·v + b·h + h·W(v - tanh a)).
Centring v in that way keeps the weights from relearning the biases.
A stack is a list of weights, each (units above, units below), from the bottom up.
"""

from collections.abc import Callable, Sequence

import numpy as np

from pripro_common.arrays import Floats


def contrast(
    weights: Floats,
    visible: Floats,
    visible_bias: Floats | float,
    hidden_bias: Floats | float,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """CD-1: each weight's correlation in the rows of `visible`, less that after one step of Gibbs sampling.

    With it come the hidden units' means, which are the next layer's data.
    """
    centre = np.tanh(visible_bias)
    seen = visible - centre
    hidden = np.tanh(seen @ weights.T + hidden_bias)
    again = sample(np.tanh(sample(hidden, rng) @ weights + visible_bias), rng) - centre
    return (hidden.T @ seen - np.tanh(again @ weights.T + hidden_bias).T @ again) / len(visible), hidden


def sample(means: Floats, rng: np.random.Generator) -> Floats:
    return np.sign(means - rng.uniform(-1, 1, means.shape))


def settle(stack: Sequence[Floats], field: Floats) -> tuple[Floats, Callable[[Floats], tuple[Floats, list[Floats]]]]:
    """The means of the lowest units, given their `field` (rows, units), after a pass up the stack and down again.

    On the way down each layer hears both of its neighbours, so a deep stack starts out as good as a shallow one.
    The function returned turns a gradient by the means into those by the field and by the weights.
    """
    up = np.tanh(field)
    if not stack:
        return up, lambda by_means: (by_means * (1 - up**2), [])
    weights = stack[0]
    above, backward_above = settle(stack[1:], up @ weights.T)
    means = np.tanh(field + above @ weights)

    def backward(by_means: Floats) -> tuple[Floats, list[Floats]]:
        by_total = by_means * (1 - means**2)
        by_above, by_higher = backward_above(by_total @ weights.T)
        return by_total + by_above @ weights * (1 - up**2), [above.T @ by_total + by_above.T @ up, *by_higher]

    return means, backward
