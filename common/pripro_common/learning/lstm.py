"""A stacked LSTM and its gradient.

It is NumPy rather than torch because a phone's batch is tiny: the same function then trains faster than
`torch.nn.LSTM` and predicts without importing torch. The tests hold it to torch's autograd.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pripro_common.arrays import Floats, Model

Backward = Callable[[Floats], Model]


class Dropout(NamedTuple):
    """In training, each number passed between layers is dropped with this chance, and the rest make up for it."""

    chance: float
    rng: np.random.Generator

    def mask(self, shape: tuple[int, ...]) -> Floats:
        return (self.rng.random(shape, np.float32) >= self.chance) / np.float32(1 - self.chance)


def first_weights(inputs: int, hidden: int, layers: int, rng: np.random.Generator) -> Model:
    """One matrix a layer, `lstm0` upwards.

    Rows are the previous output, the input and a bias; columns the output, input, forget and candidate gates.
    """
    bound = hidden**-0.5
    widths = [inputs] + [hidden] * (layers - 1)
    return {
        f"lstm{layer}": rng.uniform(-bound, bound, (hidden + width + 1, 4 * hidden)).astype(np.float32)
        for layer, width in enumerate(widths)
    }


def run(model: Model, inputs: Floats, layers: int, dropout: Dropout | None = None) -> tuple[Floats, Backward]:
    """The last layer's outputs (time, hidden, batch) for `inputs` (time, features, batch).

    The function returned with them turns a loss's gradient by those outputs into its gradient by the weights.
    """
    backwards, masks = {}, {}
    for layer in range(layers):
        name = f"lstm{layer}"
        if dropout and layer:
            masks[name] = dropout.mask(inputs.shape)
            inputs = inputs * masks[name]
        inputs, backwards[name] = _layer(model[name], inputs)

    def backward(gradient: Floats) -> Model:
        by_weights = {}
        for name in reversed(backwards):
            by_weights[name], gradient = backwards[name](gradient)
            if name in masks:
                gradient *= masks[name]
        return by_weights

    return inputs, backward


def _layer(weights: Floats, inputs: Floats) -> tuple[Floats, Callable[[Floats], tuple[Floats, Floats]]]:
    # The loops cost by the call, not by the number, so all that can be is done outside them, and in place.
    time, width, batch = inputs.shape
    hidden = weights.shape[1] // 4
    half = np.array(0.5, weights.dtype)
    halved = weights.T.copy()
    halved[: 3 * hidden] *= half  # sigmoid(x) = (tanh(x / 2) + 1) / 2, so one tanh serves all four gates.

    seen = np.ones((time + 1, hidden + width + 1, batch), weights.dtype)
    seen[0, :hidden], seen[:-1, hidden:-1] = 0, inputs
    outputs = seen[1:, :hidden]
    # Each step's four gates, then its previous cell: (input, forget) x (candidate, cell) is one product.
    state = np.zeros((time + 1, 5, hidden, batch), weights.dtype)
    gates, cells = state[:-1, :4], state[1:, 4]
    squashed = np.empty((time, hidden, batch), weights.dtype)
    terms = np.empty((2, hidden, batch), weights.dtype)
    written, kept = terms
    flat = state.reshape(time + 1, 5 * hidden, batch)[:, : 4 * hidden]
    for step, gate, sigmoids, out, pair, values, cell, squash, output in zip(
        seen, flat, state[:, :3], state[:, 0], state[:, 1:3], state[:, 3:], cells, squashed, outputs, strict=False
    ):
        np.tanh(np.dot(halved, step, gate), gate)
        sigmoids *= half
        sigmoids += half
        np.multiply(pair, values, terms)
        np.tanh(np.add(written, kept, cell), squash)
        np.multiply(out, squash, output)

    def backward(by_outputs: Floats) -> tuple[Floats, Floats]:
        by_gates = gates * (1 - gates)  # So far each gate's own slope; the loop multiplies the rest in.
        by_gates[:, 0] *= squashed
        by_gates[:, 1:3] *= state[:-1, 3:]
        by_gates[:, 3] = (1 - gates[:, 3] ** 2) * gates[:, 1]
        by_flat = by_gates.reshape(time, 4 * hidden, batch)
        cell_slopes = gates[:, 0] * (1 - squashed**2)
        recurrent = weights[:hidden]
        by_output, by_cell = np.zeros((2, hidden, batch), weights.dtype)
        steps = by_outputs, cell_slopes, by_gates[:, 0], by_gates[:, 1:], by_flat, gates[:, 2]
        for given, slope, by_out, by_rest, by_all, forget in zip(*(each[::-1] for each in steps), strict=True):
            by_output += given
            slope *= by_output
            by_cell += slope
            by_out *= by_output
            by_rest *= by_cell
            by_cell *= forget
            np.dot(recurrent, by_all, by_output)
        return np.tensordot(seen[:-1], by_flat, ([0, 2], [0, 2])), weights[hidden:-1] @ by_flat

    return outputs, backward
