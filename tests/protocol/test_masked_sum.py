"""The sum against a plain oracle, the noise as a distribution (promise 2), and bad uploads."""

import math
import os

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from msgspec.structs import replace
from scipy import stats

from pripro_common.crypto import masking, sealing, signing
from pripro_common.crypto.noise import dose
from pripro_common.errors import PeerError
from pripro_common.messages import Round, Signed, Upload, decode, encode
from pripro_common.plan import MAX_NOISE_SCALE
from pripro_common.study import MAX_COHORT
from support import World

with_fixtures = settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
VECTORS = [[0.1 * n, -0.2, 0.3] for n in range(5)]


def plain_sum(vectors):
    total = [0] * len(vectors[0])
    for vector in np.float32(vectors).tolist():
        length = max(1.0, math.hypot(*vector))
        total = [so_far + math.trunc(value / length * 16384) for so_far, value in zip(total, vector, strict=True)]
    return total


@given(arrays(float, st.integers(1, 50), elements=st.floats(allow_nan=False, allow_infinity=False)))
def test_clipping_bounds_any_finite_vector_and_keeps_its_direction(vector):
    integers = masking.clip(vector)

    assert sum(int(value) ** 2 for value in integers) <= 16384**2
    assert (integers * np.sign(vector) >= 0).all()
    if np.abs(vector).max() >= 1:
        assert np.linalg.norm(integers) > 16384 - math.sqrt(len(vector)) - 1e-6


@with_fixtures
@given(arrays(np.float32, st.tuples(st.integers(3, 7), st.integers(1, 30)), elements=st.floats(-2, 2, width=32)))
def test_the_masked_sum_is_the_plain_sum(no_noise, vectors):
    world = World(vectors)
    world.close(world.uploads())
    assert world.total().tolist() == sum(map(masking.clip, vectors)).tolist()


def test_devices_that_vanish_are_left_out_exactly(no_noise):
    world = World(VECTORS)
    assert world.close(world.uploads()[1:4]).counted == 3
    assert world.total().tolist() == plain_sum(VECTORS[1:4])


def test_each_server_adds_a_whole_gaussian_dose():
    world = World(np.zeros((3, 20_000)), seed=1)
    round, uploads = world.rounds[0], world.uploads()
    world.close(uploads)
    masked = sum(np.frombuffer(decode(decode(each, Signed).body, Upload).masked, "<u4") for each in uploads)
    answer = np.frombuffer(world.ppa.release_sum(round, list(world.rsp.inbox.masked)), "<u4")
    by_ppa = (masked + answer).view(np.int32)
    by_rsp = world.total() - by_ppa

    for noise in (by_ppa / round.noise_scale, by_rsp / round.noise_scale):
        assert noise.std() == pytest.approx(1, abs=0.02)
        assert stats.kstest(noise, "norm").pvalue > 0.001
        assert abs(stats.kurtosis(noise)) < 0.15
    assert abs(np.corrcoef(by_ppa, by_rsp)[0, 1]) < 0.03


def test_noise_is_fresh_in_every_round_and_every_unseeded_run():
    totals = []
    for world in (World(VECTORS), World(VECTORS)):
        for index in range(2):
            world.close(world.uploads(index))
            totals.append(tuple(world.total()))
    assert len(set(totals)) == 4


def resigned(world, upload, **changes):
    """Device 0's upload, changed by the device itself."""
    body = replace(decode(decode(upload, Signed).body, Upload), **changes)
    return encode(signing.sign(body, world.devices[0].identity.signing_key))


def with_seed_for(world, upload, round=None, pseudonym=None):
    device = world.devices[0]
    pseudonym = pseudonym or device.identity.credential.pseudonym
    sealed = sealing.seal(os.urandom(32), device.invitation.ppa_sealing_key, pseudonym, round or world.rounds[0])
    return resigned(world, upload, sealed_seed=sealed)


BAD_UPLOADS = {
    "cut short": (lambda w, u: u[:-9], "malformed"),
    "tampered": (lambda w, u: u[:-1] + bytes([u[-1] ^ 1]), "signature is wrong"),
    "another's credential": (
        lambda w, u: resigned(w, u, credential=w.devices[1].identity.credential),
        "signature is wrong",
    ),
    "forged credential": (
        lambda w, u: resigned(w, u, credential=replace(w.devices[0].identity.credential, signature=b"\x01" * 256)),
        "not signed",
    ),
    "too short": (lambda w, u: resigned(w, u, masked=bytes(8)), "wrong size"),
    "too long": (lambda w, u: resigned(w, u, masked=bytes(100_000)), "wrong size"),
    "late": (lambda w, u: resigned(w, u, round=w.rounds[1]), "another round"),
    "junk seed": (lambda w, u: resigned(w, u, sealed_seed=bytes(80)), "does not open"),
    "seed for less noise": (
        lambda w, u: with_seed_for(w, u, round=replace(w.rounds[0], noise_scale=1)),
        "does not open",
    ),
    "another's seed": (lambda w, u: with_seed_for(w, u, pseudonym=bytes(32)), "does not open"),
}


@pytest.mark.parametrize("kind", BAD_UPLOADS)
def test_a_bad_upload_is_dropped_alone(no_noise, kind):
    spoil, cause = BAD_UPLOADS[kind]
    world = World(VECTORS)
    first, *others = world.uploads()

    outcome = world.close([spoil(world, first), *others])

    assert [(cause in text, count) for text, count in outcome.dropped.items()] == [(True, 1)]
    assert world.total().tolist() == plain_sum(VECTORS[1:])


def test_a_replayed_upload_counts_once_and_only_in_its_round(no_noise):
    world = World(VECTORS)
    earlier = world.uploads(0)
    assert world.close([*earlier, earlier[4]]).dropped == {"the pseudonym has already uploaded": 1}
    assert world.total().tolist() == plain_sum(VECTORS)
    assert world.close([earlier[4], *world.uploads(1)[:4]]).dropped == {"the upload is for another round": 1}
    assert world.total().tolist() == plain_sum(VECTORS[:4])


@pytest.fixture(scope="module")
def opened():
    world = World(VECTORS)
    return world, world.uploads()[0]


@settings(max_examples=300)
@given(st.data())
def test_no_damaged_upload_is_taken_or_raises(opened, data):
    world, upload = opened
    start = data.draw(st.integers(0, len(upload) - 1))
    damaged = upload[:start] + data.draw(st.binary(max_size=6)) + upload[start + data.draw(st.integers(0, 6)) :]
    if damaged != upload:
        world.rsp.receive(damaged)
    assert not world.rsp.inbox.masked


def test_a_round_below_the_minimum_cohort_releases_nothing_and_the_next_goes_on():
    world = World(VECTORS)
    assert world.close(world.uploads(0)[:2]).model is None
    assert not world.rsp.published
    assert world.close(world.uploads(1)).model is not None


def test_the_ppa_releases_a_round_once_and_never_for_a_small_cohort():
    world = World(VECTORS)
    for upload in world.uploads():
        world.rsp.receive(upload)
    round, sealed = world.rounds[0], world.rsp.inbox.sealed_seeds
    everyone = world.ppa.open_seeds(round, sealed).pseudonyms

    for few in (everyone[:2], everyone[:1] * 5):
        with pytest.raises(PeerError, match="minimum cohort"):
            world.ppa.release_sum(round, few)
    with pytest.raises(PeerError, match="did not open"):
        world.ppa.release_sum(round, [*everyone[:2], bytes(32)])
    answer = world.ppa.release_sum(round, everyone)

    with pytest.raises(PeerError, match="already opened"):
        world.ppa.open_seeds(round, dict(list(sealed.items())[1:]))
    world.ppa.open_seeds(round, sealed)
    assert world.ppa.release_sum(round, everyone[::-1]) == answer  # Fresh noise could be averaged away.
    with pytest.raises(PeerError, match="already released"):
        world.ppa.release_sum(round, everyone[:4])
    assert world.ppa.open_seeds(world.rounds[1], sealed).pseudonyms == []
    with pytest.raises(PeerError, match="not one that the study plans"):
        world.ppa.open_seeds(replace(round, noise_scale=1), sealed)


def test_the_largest_cohort_and_noise_cannot_overflow():
    largest = dose(Round(bytes(32), 1, "any", 1, 1, 0, MAX_NOISE_SCALE), lambda count: b"\xff" * count)[0]
    assert largest > 8 * MAX_NOISE_SCALE
    assert MAX_COHORT * masking.CLIP + 2 * int(largest) < 2**31
