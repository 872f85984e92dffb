import numpy as np
import pytest

from pripro_common.errors import PeerError
from pripro_common.messages import Round
from pripro_common.tasks.contract import Release
from pripro_server.rounds import DISTRUSTED, TOO_LONG
from pripro_server.trust import Outliers, Standing
from support import World, echo_plan

SUM, TABLE = (Round(bytes(32), 1, "any", 1, 4, taste, 1) for taste in (0, 2))


def test_one_failed_check_costs_the_rest_of_the_season():
    world = World(np.zeros((4, 1)), echo_plan(1))
    assert world.close(world.forged([[2**20], [0], [0], [0]])).dropped == {TOO_LONG: 1}
    assert world.close(world.uploads(1)).dropped == {DISTRUSTED: 1}


def test_a_newcomer_earns_its_weight_in_a_table_slowly_and_counts_whole_in_a_sum():
    standing, founders = Standing(), [b"a", b"b", b"c"]
    assert set(standing.weigh(TABLE, founders, founders).values()) == {16}
    for _ in range(10):
        standing.weigh(SUM, founders, founders)
    everyone = [*founders, b"new"]

    assert standing.weigh(SUM, everyone, everyone)[b"new"] == 16
    assert [standing.weigh(TABLE, everyone, everyone)[b"new"] for _ in range(8)] == [4, 6, 8, 10, 12, 14, 16, 16]


def test_a_table_is_weighted_by_tenure(no_noise):
    world = World([[1, 0]] * 3 + [[0, 1]], echo_plan(2, rounds=2, task="products", epsilon=100.0))
    world.close(world.uploads(0)[:3])
    table = world.close(world.uploads(1)).model["mean"]
    np.testing.assert_allclose(table, np.diag([3, 0.5]) / 3.5, atol=0.005)


def releases(pushes, shape, noise=0.005):
    rng = np.random.default_rng(0)
    push = np.full(shape, np.prod(shape) ** -0.5)
    return [Release(each * push + rng.normal(0, noise, shape), 1000, noise, 1, 1) for each in pushes]


@pytest.mark.parametrize("shape", [(60, 80), (300,)])
@pytest.mark.parametrize(
    ("pushes", "held"),
    [([0] * 40, []), ([0, 0, 0, 0.3, 0, 0.3, 0], [3, 5]), ([0.3, 0.3, 0.3, 0, 0, 0, 0, 0], [3, 4, 5])],
)
def test_outliers_are_held_back_until_they_are_the_rule(shape, pushes, held):
    outliers = Outliers()
    assert [n for n, each in enumerate(releases(pushes, shape)) if outliers.is_outlier("any", each)] == held


def test_a_release_that_is_held_back_leaves_the_model_and_stays_charged():
    world = World([[1, 0]] * 30, echo_plan(2, rounds=4, task="products", epsilon=100.0))
    for index in range(3):
        last = world.close(world.uploads(index)).model

    outcome = world.close(world.forged([[0, 16384]] * 30, index=3))

    assert (outcome.held_back, outcome.model) == (True, None)
    assert world.rsp.published["products"] is last
    with pytest.raises(PeerError, match="already closed"):
        world.close(world.forged([[0, 0]] * 30, index=3))
