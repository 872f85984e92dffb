import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from pripro_common.learning import lstm


def torch_weights(matrix, hidden):
    """One of our matrices as torch's four, whose gates run input, forget, candidate, output."""
    gates = torch.roll(matrix.T, -hidden, 0)
    return [gates[:, hidden:-1], gates[:, :hidden], gates[:, -1], torch.zeros(4 * hidden)]


@given(*[st.integers(1, most) for most in (3, 6, 4, 9, 5)])
def test_outputs_and_gradients_match_torch(layers, hidden, width, time, batch):
    rng = np.random.default_rng(0)
    model = lstm.first_weights(width, hidden, layers, rng)
    inputs = rng.normal(size=(time, width, batch)).astype(np.float32)
    slope = rng.normal(size=(time, hidden, batch)).astype(np.float32)
    tensors = {name: torch.tensor(matrix, requires_grad=True) for name, matrix in model.items()}
    oracle = torch.nn.LSTM(width, hidden, layers)
    weights = [part for matrix in tensors.values() for part in torch_weights(matrix, hidden)]
    named = dict(zip(oracle.state_dict(), weights, strict=True))
    expected = torch.func.functional_call(oracle, named, torch.tensor(inputs).transpose(1, 2))[0].transpose(1, 2)
    expected.backward(torch.tensor(slope))

    outputs, backward = lstm.run(model, inputs, layers)

    np.testing.assert_allclose(outputs, expected.detach(), atol=1e-5)
    gradients = backward(slope)
    for name, tensor in tensors.items():
        np.testing.assert_allclose(gradients[name], tensor.grad, atol=1e-4)


def test_dropout_matches_torch_with_the_same_masks():
    rng = np.random.default_rng(0)
    model = lstm.first_weights(3, 4, 3, rng)
    inputs, slope = (rng.normal(size=(5, width, 6)).astype(np.float32) for width in (3, 4))
    tensors = {name: torch.tensor(matrix, requires_grad=True) for name, matrix in model.items()}
    twin = lstm.Dropout(0.4, np.random.default_rng(1))
    expected = torch.tensor(inputs)
    for layer, matrix in enumerate(tensors.values()):
        if layer:
            expected = expected * torch.tensor(twin.mask(slope.shape))
        oracle = torch.nn.LSTM(expected.shape[1], 4)
        named = dict(zip(oracle.state_dict(), torch_weights(matrix, 4), strict=True))
        expected = torch.func.functional_call(oracle, named, expected.transpose(1, 2))[0].transpose(1, 2)
    expected.backward(torch.tensor(slope))

    outputs, backward = lstm.run(model, inputs, 3, lstm.Dropout(0.4, np.random.default_rng(1)))

    np.testing.assert_allclose(outputs, expected.detach(), atol=1e-5)
    for name, gradient in backward(slope).items():
        np.testing.assert_allclose(gradient, tensors[name].grad, atol=1e-4)


def test_dropout_drops_its_share_and_keeps_the_mean():
    mask = lstm.Dropout(0.3, np.random.default_rng(0)).mask((100_000,))
    np.testing.assert_allclose([np.mean(mask == 0), mask.mean()], [0.3, 1], atol=0.01)
