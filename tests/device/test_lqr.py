import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pripro_client.planning import lqr
from pripro_client.planning.targets import Rhythm, Status, plan_targets

efforts = arrays(float, st.integers(1, 18), elements=st.floats(1, 500))


def best_controls(efforts, waiting, final):
    """The whole problem as one least-squares system, for a shortfall of 1."""
    hours = len(efforts)
    spent_before = np.tril(np.ones((hours + 1, hours)), -1)
    weights = np.sqrt([*[waiting] * hours, final])
    system = np.vstack([weights[:, None] * spent_before, np.diag(np.sqrt(efforts))])
    return np.linalg.lstsq(system, np.r_[weights, np.zeros(hours)])[0]


@given(efforts, st.just(lqr.WAITING) | st.floats(0, 5), st.just(lqr.FINAL) | st.floats(1, 1e4))
def test_the_gains_match_an_independent_solution(efforts, waiting, final):
    expected = [best_controls(efforts[hour:], waiting, final)[0] for hour in range(len(efforts))]
    np.testing.assert_allclose(lqr.gains(efforts, waiting, final), expected, rtol=1e-6)


@given(efforts, st.floats(-3000, 3000))
def test_without_limits_the_spread_is_the_optimal_control(efforts, shortfall):
    wide = np.full(len(efforts), 1e9)
    expected = shortfall * best_controls(efforts, lqr.WAITING, lqr.FINAL)
    np.testing.assert_allclose(lqr.spread(shortfall, efforts, -wide, wide), expected, rtol=1e-6, atol=1e-6)


@given(
    arrays(float, 24, elements=st.floats(0.001, 1)),
    arrays(float, 24, elements=st.sampled_from([0, 1000, 1000, 2500])),
    st.integers(500, 30_000),
    st.integers(0, 20_000),
    st.floats(0, 23.99),
    st.floats(0, 1),
)
def test_targets_keep_their_limits_and_reach_their_aim(shares, limits, goal, walked, hour, chance):
    shares = shares**4 * (limits > 0)
    rhythm = Rhythm(shares / (shares.sum() or 1), limits, 7000)

    targets = plan_targets(rhythm, goal, walked, hour, chance, silent=np.zeros(24))

    assert (targets.steps >= 0).all()
    assert (targets.steps <= limits).all()
    assert not targets.steps[: int(hour)].any()
    end = walked + targets.steps.sum()
    if targets.status is Status.ON_TRACK:
        assert 0.949 * goal - 1 <= end <= 1.101 * goal + 1
    else:
        assert end == pytest.approx(max(targets.aim, walked), abs=0.002 * goal + 2)
    assert (targets.aim < goal) == (targets.status is Status.OUT_OF_REACH)
