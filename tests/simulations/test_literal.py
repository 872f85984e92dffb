"""The paper's literal algorithm: its sums, their equality with the table's, and what it leaks."""

import numpy as np
import pytest

from pripro_common.crypto.noise import FULL_WEIGHT
from pripro_common.errors import InputError
from pripro_common.homomorphic import table
from pripro_simulations.baselines.literal import Provider, Requester

TASTE, CONSTANT = 4, 1000


@pytest.fixture(scope="module")
def requester():
    return Requester()


@pytest.fixture
def vectors():
    """Synthetic people, whose last column is constant."""
    people = np.random.default_rng(0).integers(-2000, 6000, (9, 7))
    people[:, -1] = CONSTANT
    return people


def test_m_and_n_match_a_sum_by_hand(requester):
    answer = requester.ask(Provider(np.array([[1, 0, 5], [2, -1, 7]])), np.array([3, 4]))
    assert (answer.correlations, answer.m, answer.n) == ([3, 2], 5, [7, -2, 29])
    assert answer.notice.startswith("no privacy")


@pytest.mark.parametrize(("scheme", "tolerance"), [("paillier", 0), ("ckks", 1e-6)])
def test_without_noise_the_table_gives_the_same_m_and_n(requester, vectors, scheme, tolerance):
    own, others = vectors[0, :TASTE], vectors[1:]
    masks = np.random.default_rng(1).integers(-(2**29), 2**29, others.shape)
    terms = [FULL_WEIGHT] * len(others), TASTE, others.shape[1]
    holder = table.key_holder(scheme, masks, *terms)
    multiplier = table.multiplier(scheme, holder.public, others - masks, *terms)
    for batch in range(multiplier.batches):
        multiplier.add(batch, holder.encrypted_masks(batch))
    n = own @ holder.open(multiplier.finish(np.zeros(terms[1:], np.int64))) / FULL_WEIGHT

    answer = requester.ask(Provider(others), own)

    assert n.tolist() == pytest.approx(answer.n, rel=tolerance, abs=0)
    assert n[-1] / CONSTANT == pytest.approx(answer.m, rel=tolerance, abs=0)


def test_a_requester_can_read_another_persons_row(requester, vectors):
    only_the_third = [int(person == 2) for person in range(len(vectors))]
    assert requester.submit(Provider(vectors), only_the_third).n == vectors[2].tolist()


def test_no_people_or_too_long_a_taste_is_refused(requester, vectors):
    with pytest.raises(InputError, match="at least one other person"):
        Provider(vectors[:0])
    with pytest.raises(InputError, match="1 to 7 numbers"):
        requester.ask(Provider(vectors), np.ones(8, np.int64))
