"""The correlation table through the real roles."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

from pripro_common import accounting
from pripro_common.crypto import masking, signing
from pripro_common.errors import PeerError
from pripro_common.messages import Signed, Upload, decode, encode
from support import World, echo_plan

VECTORS = np.random.default_rng(0).normal(0, 0.4, (6, 5)).astype(np.float32)


def table_world(vectors=VECTORS, seed=None, **study):
    return World(vectors, echo_plan(len(vectors[0]), task="products", **study), seed)


@pytest.mark.parametrize("scheme", ["ckks", "paillier"])
def test_the_table_is_the_mean_of_the_products_of_those_who_came(no_noise, scheme):
    world = table_world(encryption=scheme, epsilon=100.0, rounds=1)
    clipped = [vector / max(1, np.linalg.norm(vector)) for vector in VECTORS[1:]]

    table = world.close(world.uploads()[1:]).model["mean"]

    np.testing.assert_allclose(table, np.mean([np.outer(each[:2], each) for each in clipped], axis=0), atol=1e-3)


def test_one_seed_gives_one_table_under_either_scheme():
    worlds = [table_world(seed=1, encryption=scheme) for scheme in ("ckks", "ckks", "paillier")]
    assert len({world.close(world.uploads()).model["mean"].tobytes() for world in worlds}) == 1


def test_the_table_carries_two_doses_of_noise():
    world = table_world(np.zeros((3, 3000)), seed=2)
    one_dose = 1.01 * world.rounds[0].noise_scale / 16384

    noise = 3 * world.close(world.uploads()).model["mean"].ravel() / one_dose

    assert noise.std() == pytest.approx(2**0.5, rel=0.03)
    assert stats.kstest(noise / 2**0.5, "norm").statistic < 0.03


def test_a_tables_masks_are_as_wide_as_the_accounting_assumes():
    round = replace(table_world().rounds[0], length=100_000)
    mask = masking.signed(masking.mask(bytes(32), round))

    assert mask.std() / 16384 > 9000
    assert np.abs(mask).max() + 2 * 16384 < masking.MAX_TABLE_SHARE
    assert accounting.cost(round) - accounting.cost(replace(round, taste=0)) >= 9000**-2


def test_a_masked_value_that_could_wrap_is_dropped_alone():
    world = table_world()
    first, *others = world.uploads()
    huge = replace(decode(decode(first, Signed).body, Upload), masked=np.full(5, 2**30 + 1, "<i4").tobytes())

    outcome = world.close([encode(signing.sign(huge, world.devices[0].identity.signing_key)), *others])

    assert (outcome.counted, outcome.dropped) == (5, {"a masked value is out of range": 1})


def test_the_ppa_opens_a_table_once_and_never_as_a_sum():
    world = table_world()
    world.close(world.uploads())
    round, everyone = world.rounds[0], list(world.rsp.inbox.masked)

    world.ppa.open_seeds(round, world.rsp.inbox.sealed_seeds)
    assert world.ppa.open_table(round, dict.fromkeys(everyone[1:], 16)) == b""
    with pytest.raises(PeerError, match="already released"):
        world.ppa.release_table(round, [b"another table"])
    with pytest.raises(PeerError, match="not a sum"):
        world.ppa.release_sum(world.rounds[1], everyone)
    with pytest.raises(PeerError, match="weight"):
        world.ppa.open_table(world.rounds[1], dict.fromkeys(everyone, 17))
