"""Promise 5: one device moves any result by a bounded amount, whatever it uploads."""

import os

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from pripro_common.crypto import masking
from pripro_common.errors import PeerError
from pripro_common.homomorphic import comparison
from pripro_common.length_check import distance, projection, triples
from pripro_common.messages import Round
from pripro_server.rounds import TOO_LONG
from support import World, echo_plan

C = 16384
ROUND = Round(bytes(32), 1, "any", 1, 1, 0, 1)
KINDS = pytest.mark.parametrize("task", ["echo", "products"])
few = settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])


def passes(integers, task="echo"):
    """Whether each row gets through the real exchange."""
    world = World(np.zeros((max(3, len(integers)), 1)), echo_plan(len(integers[0]), task=task))
    world.devices = world.devices[: len(integers)]
    for upload in world.forged(integers):
        world.rsp.receive(upload)
    passed = world.rsp._passing(world.ppa.open_seeds(world.rounds[0], world.rsp.inbox.sealed_seeds))
    return [device.identity.credential.pseudonym in passed for device in world.devices]


def directions(length):
    return arrays(float, (8, length), elements=st.floats(-1, 1)).map(
        lambda rows: rows + np.eye(1, length) * 1e-3 * ~rows.any(1, keepdims=True)
    )


def of_length(rows, length):
    rows = rows / np.abs(rows).max(axis=1, keepdims=True)
    return rows * length / np.linalg.norm(rows, axis=1, keepdims=True)


@KINDS
@few
@given(st.sampled_from([2, 3, 40, 700]).flatmap(directions), st.sampled_from([0, 0.5, 1, 1, 1e9]))
def test_honest_uploads_always_pass(task, rows, length):
    assert all(passes([masking.clip(row) for row in of_length(rows, length)], task))


@KINDS
@few
@given(st.sampled_from([2, 3, 40, 700]).flatmap(directions), st.just(2.0) | st.floats(2, 2**16))
def test_uploads_of_twice_the_length_or_more_never_pass(task, rows, length):
    scaled = of_length(rows, length * C)
    assert not any(passes(np.sign(scaled) * np.ceil(np.abs(scaled)), task))


@KINDS
def test_huge_coordinates_cannot_wrap_around_or_cancel(task):
    rng, width = np.random.default_rng(0), 50
    rows = [
        np.pad([value] * count, (0, width - count))
        for value in (2**31, 2**32 // 3, -(2**30))
        for count in (1, 2, width)
    ]
    rows += [np.eye(1, width, dtype=np.int64)[0] << power for power in range(15, 32)]
    rows += [rng.integers(1, 2 ** (32 - power), width) << power for power in range(15, 32)]
    assert not any(passes(rows, task))


def test_verdicts_stay_with_their_uploads_across_batches_and_long_vectors():
    rng = np.random.default_rng(1)
    honest = rng.random(distance.BATCH + 30) < 0.8
    rows = of_length(rng.normal(size=(len(honest), 9000)), 1) * np.where(honest, C, 2.01 * C)[:, None]
    assert passes(rows) == honest.tolist()


@KINDS
def test_a_liar_is_dropped_alone_and_the_round_goes_on(no_noise, task):
    world = World(np.zeros((4, 1)), echo_plan(2, task=task, epsilon=100.0))

    outcome = world.close(world.forged([[2**20, 0], [C, 0], [C, 0], [C, 0]]))

    assert outcome.dropped == {TOO_LONG: 1}
    assert outcome.model["mean"].ravel()[0] == pytest.approx(1, abs=0.01)


@given(arrays(np.int16, (2, 3, 512), elements=st.integers(-512, 512)))
def test_the_shares_differ_by_the_squared_distance(points):
    ours, theirs = points.astype(np.int32).view(np.uint32)
    seeds, challenge = [os.urandom(32) for _ in range(3)], os.urandom(32)
    rsp, ppa = triples.rsp_hand([triples.deal(seed, ROUND) for seed in seeds], ROUND), triples.ppa_hand(seeds, ROUND)

    rsp_share, hidden = distance.rsp_share(ours, rsp, distance.hide(theirs, ppa), challenge)
    ppa_share, fair = distance.ppa_share(theirs, ppa, hidden, challenge)

    assert fair.all()
    assert (ppa_share - rsp_share).tolist() == ((points[0].astype(int) - points[1]) ** 2).sum(axis=1).tolist()


@pytest.mark.parametrize("spare", [0, 1, -1])
def test_a_device_cannot_shift_its_distance_through_a_false_triple(monkeypatch, spare):
    """An upload of 3 C has a distance that its sender can all but foretell, so this shift would hide it."""
    honest_deal = triples.deal
    shift = int(4.4 * projection.threshold(256, 1e-9) / 2)

    def deal(seed, round):
        dealt = honest_deal(seed, round)
        products = np.frombuffer(dealt[32:], "<i8") + np.array([shift, spare * shift])
        return dealt[:32] + products.tobytes()

    monkeypatch.setattr(triples, "deal", deal)
    liars = 3 * C * np.eye(20)
    assert not any(passes(liars))

    real = distance.ppa_share
    monkeypatch.setattr(distance, "ppa_share", lambda *given: (real(*given)[0], np.ones(20, bool)))
    assert any(passes(liars))  # It is the test of the triple that stops them.


@given(
    st.lists(st.tuples(st.integers(0, 2**32 - 1), st.integers(0, 2**30)), min_size=1, max_size=20),
    st.integers(10**6, 10**8),
)
def test_the_comparison_passes_what_is_within_the_threshold_and_little_more(pairs, threshold):
    pairs += [(2**32 - 1, threshold), (0, threshold), (5, 0), (2**32 - 1, threshold * 8 // 7)]
    shares, distances = np.array(pairs, np.uint32).T
    key = comparison.KeyHolder()

    blinded = comparison.Blinder(key.public).blind(key.encrypt(shares + distances, threshold), shares, threshold)

    passed = key.passed(blinded, len(pairs), threshold)
    assert passed[distances <= threshold].all()
    assert not passed[distances >= threshold * 8 // 7].any()


def test_the_ppa_sees_only_a_zero_in_a_random_place_among_uniform_numbers():
    key, shares, threshold = comparison.KeyHolder(), np.full(256, 7, np.uint32), 6_000_000
    blinded = comparison.Blinder(key.public).blind(key.encrypt(shares, threshold), shares, threshold)

    seen = key.decrypt(blinded, 256, threshold)

    assert ((seen == 0).sum(axis=1) == 1).all()
    assert stats.chisquare((seen == 0).sum(axis=0)).pvalue > 1e-7
    assert stats.kstest(seen[seen > 0] / 2**30, "uniform").pvalue > 1e-7


def test_what_the_servers_send_each_other_is_uniform():
    points, seeds = np.zeros((20, 512), np.uint32), [os.urandom(32) for _ in range(20)]
    from_ppa = distance.hide(points, triples.ppa_hand(seeds, ROUND))
    hand = triples.rsp_hand([triples.deal(seed, ROUND) for seed in seeds], ROUND)
    _, hidden = distance.rsp_share(points, hand, from_ppa, bytes(32))

    factor = np.uint32(int(distance._factor(bytes(32))) % 2**32)
    unmixed = factor * np.frombuffer(hidden.points, "<u4") + np.frombuffer(hidden.mixed_vectors, "<u8").astype("<u4")
    for message in (from_ppa, hidden.points, hidden.mixed_vectors, unmixed.tobytes()):
        assert stats.kstest(np.frombuffer(message, "<u4") / 2**32, "uniform").pvalue > 1e-7


def test_the_ppa_checks_an_upload_once():
    world = World([[0.5]] * 3)
    for upload in world.uploads():
        world.rsp.receive(upload)
    round, opened = world.rounds[0], world.ppa.open_seeds(world.rounds[0], world.rsp.inbox.sealed_seeds)
    assert len(world.rsp._passing(opened)) == 3

    with pytest.raises(PeerError, match="checked twice"):
        world.ppa.begin_check(round, opened.pseudonyms[:1])
    with pytest.raises(PeerError, match="out of order"):
        world.ppa.verdicts(round, b"")
