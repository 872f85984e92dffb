"""Both schemes against a plain oracle, what the key holder gets to see, and malformed bytes."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest
from gmpy2 import mpz
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from tenseal import sealapi

from pripro_common.errors import InputError, PeerError
from pripro_common.homomorphic import ckks, paillier, seal_io, table
from pripro_common.homomorphic.ckks_layout import cheapest_layout
from pripro_common.homomorphic.powers import FixedBase, products_of_powers
from pripro_common.messages import decode, encode
from pripro_common.study import MAX_COHORT

C = 2**14
UNIT = 16 * C**2
TOLERANCE = {"ckks": 1e-7 * UNIT, "paillier": 0}
each_scheme = pytest.mark.parametrize("scheme", ["ckks", "paillier"])


@dataclass
class Cohort:
    vectors: np.ndarray
    masks: np.ndarray
    weights: np.ndarray
    taste: int

    @property
    def shape(self):
        return self.taste, self.vectors.shape[1]

    def plain_table(self):
        total = np.zeros(self.shape, object)
        for weight, vector in zip(self.weights.tolist(), self.vectors.astype(object), strict=True):
            total += weight * np.outer(vector[: self.taste], vector)
        return total.astype(np.int64)

    def key_holder(self, scheme):
        return table.key_holder(scheme, self.masks, self.weights, *self.shape)

    def multiplier(self, scheme, public):
        return table.multiplier(scheme, public, self.vectors - self.masks, self.weights, *self.shape)

    def halves(self, scheme):
        holder = self.key_holder(scheme)
        return holder, self.multiplier(scheme, holder.public)

    def blinded(self, scheme, dose):
        holder, multiplier = self.halves(scheme)
        for batch in reversed(range(multiplier.batches)):
            multiplier.add(batch, holder.encrypted_masks(batch))
        return holder, multiplier.finish(dose)

    def error(self, scheme, dose):
        holder, blinded = self.blinded(scheme, dose)
        opened = holder.open(blinded)
        assert opened.dtype == np.int64 and opened.shape == self.shape
        return np.abs(opened - dose - self.plain_table()).max()

    def no_dose(self):
        return np.zeros(self.shape, np.int64)


def cohort(people, taste, length, seed=0):
    """Signed vectors up to a liar's length."""
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(people, length))
    vectors *= rng.uniform(0, 2 * C, (people, 1)) / np.linalg.norm(vectors, axis=1, keepdims=True)
    masks = rng.integers(-(2**29), 2**29, (people, length))
    return Cohort(vectors.astype(np.int64), masks, rng.integers(1, 17, people), taste)


@pytest.mark.parametrize(("scheme", "examples", "people", "size"), [("ckks", 25, 200, 90), ("paillier", 5, 6, 18)])
def test_the_table_equals_the_plain_one_plus_the_dose(scheme, examples, people, size):
    @settings(max_examples=examples)
    @given(st.integers(1, people), st.integers(1, size), st.integers(0, size), st.integers(0, 2**32))
    def check(count, taste, rest, seed):
        some = cohort(count, taste, taste + rest, seed)
        dose = np.random.default_rng(seed).integers(-13_500 * UNIT, 13_500 * UNIT, some.shape)
        assert some.error(scheme, dose) <= TOLERANCE[scheme]

    check()


@each_scheme
def test_a_table_of_several_batches_and_strips_is_right(scheme):
    some = cohort(1030, 3, 16) if scheme == "paillier" else cohort(301, 60, 130)
    assert some.halves(scheme)[1].batches > 1
    assert some.error(scheme, some.no_dose()) <= TOLERANCE[scheme]


@each_scheme
@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_shares_and_dose_do_not_overflow(scheme, sign):
    some = Cohort(np.full((4, 16), sign * C // 2), np.full((4, 16), sign * 2**30), np.full(4, 16), 16)
    assert some.error(scheme, np.full(some.shape, sign * table.MAX_DOSE)) <= TOLERANCE[scheme]


def test_ckks_has_room_for_the_largest_cohort_of_liars():
    people = MAX_COHORT
    some = Cohort(np.full((people, 1), 2 * C), cohort(people, 1, 1).masks, np.full(people, 16), 1)
    assert some.error("ckks", np.full((1, 1), table.MAX_DOSE)) <= TOLERANCE["ckks"]


def test_ckks_has_room_for_the_largest_dose_in_a_single_full_lane():
    some = cohort(2, 64, 64)
    assert some.error("ckks", np.full(some.shape, -table.MAX_DOSE)) <= TOLERANCE["ckks"]


@each_scheme
def test_rows_are_asked_for_a_batch_at_a_time(scheme):
    asked = []

    class Lazy:
        def __len__(self):
            return 20_000

        def __getitem__(self, people):
            asked.append(people.stop - people.start)
            return np.zeros((asked[-1], 2), np.int64)

    holder = table.key_holder(scheme, Lazy(), [16] * 20_000, 2, 2)
    multiplier = table.multiplier(scheme, holder.public, Lazy(), [16] * 20_000, 2, 2)
    multiplier.add(0, holder.encrypted_masks(0))
    assert len(asked) == 2 and max(asked) <= 8192


@given(st.integers(1, 100_000), st.integers(1, 250), st.integers(0, 3750))
def test_a_layout_fits_the_slots_and_bounds_the_memory(people, taste, rest):
    layout = cheapest_layout(people, taste, taste + rest)
    assert 1 <= layout.lanes * layout.rows * layout.columns <= 4096
    assert layout.tiles <= 512


def test_ckks_covers_lanes_imaginary_parts_and_padding_with_noise():
    some = cohort(200, 61, 67)
    layout = cheapest_layout(200, 61, 67)
    assert layout.lanes > 2 and layout.across * layout.columns > 67
    holder, blinded = some.blinded("ckks", some.no_dose())
    seen = np.array([holder.decrypt(tile) for tile in blinded])
    boxes = np.array([layout.box(slots) for slots in seen]).real
    padding = boxes[layout.across - 1 :: layout.across, :, :, -1]

    assert stats.kstest(seen.imag.ravel(), "norm", (0, 16384)).pvalue > 1e-9
    assert abs(np.corrcoef(seen.real.ravel(), seen.imag.ravel())[0, 1]) < 0.03
    assert boxes.std(axis=(0, 2, 3)).min() > 4096
    assert boxes[:, 1:].sum(axis=1).std() > 4096  # Nothing short of all the lanes adds up to anything.
    assert padding.sum(axis=1).std() > 4096


def test_ckks_results_cannot_be_traced_to_the_key_holders_ciphertexts():
    some = cohort(2, 2, 3)
    holder = some.key_holder("ckks")
    masks = holder.encrypted_masks(0)
    second_halves = []
    for _ in range(2):
        multiplier = some.multiplier("ckks", holder.public)
        multiplier.add(0, masks)
        tile = seal_io.from_bytes(sealapi.Ciphertext, ckks._Seal().context, multiplier.finish(some.no_dose())[0])
        # Noise added as a plaintext would leave these coefficients as they were.
        coefficients = tile.dyn_array()
        second_halves.append(np.array([coefficients.at(index) for index in range(8192, 16384)]))
    assert (second_halves[0] != second_halves[1]).all()


def test_paillier_covers_the_cross_terms_with_pads():
    some = cohort(2, 14, 20)
    holder, blinded = some.blinded("paillier", some.no_dose())
    fields = holder.decrypt(blinded[:-1])

    largest_cross_term = 2 * 16 * 2**62
    assert 2 ** (8 * fields.shape[2] - 1) >= 2**64 * largest_cross_term
    fields[:, :, -1] = fields[:, :, -1] << 1 | fields[:, :, 0] & 1  # The top bit is left free for a carry.
    for place in range(fields.shape[2]):
        assert stats.chisquare(np.bincount(fields[:, :, place].ravel() // 16, minlength=16)).pvalue > 1e-9
    assert np.abs(np.frombuffer(blinded[-1], "<i8").astype(float)).mean() > 2**61


def test_paillier_ciphertexts_are_fresh_in_both_directions():
    some = Cohort(np.zeros((2, 3), np.int64), np.zeros((2, 3), np.int64), np.full(2, 16), 3)
    holder = some.key_holder("paillier")
    n = int.from_bytes(decode(holder.public, tuple[bytes, bytes])[0])
    masks = holder.encrypted_masks(0)
    multiplier = some.multiplier("paillier", holder.public)
    multiplier.add(0, masks)
    results = multiplier.finish(some.no_dose())[:-1]
    # Modulo n a ciphertext is only its randomness, which the RSP's equal exponents would leave equal in every row.
    assert len({int.from_bytes(data) % n for data in masks + results}) == 2 + 3


@given(st.lists(st.tuples(st.integers(1, 2**80), st.integers(0, 2**32 - 1)), min_size=1, max_size=9))
def test_shared_powers_equal_plain_ones(pairs):
    modulus, expected = 2**89 - 1, 1
    for base, exponent in pairs:
        assert FixedBase(base, modulus, 4).power(exponent) == pow(base, exponent, modulus)
        expected = expected * pow(base, exponent, modulus) % modulus
    bases, exponents = [mpz(base) for base, _ in pairs], np.uint32([[exponent for _, exponent in pairs]])
    assert list(products_of_powers(bases, exponents, mpz(modulus))) == [expected]


def spoiled(messages):
    first, rest = messages[0], messages[1:]
    for bad in b"", first[:-1], first[:20], bytes(len(first)), b"\xff" * len(first):
        yield [bad, *rest]
    yield from (rest, [*messages, first], [])


@each_scheme
def test_malformed_ciphertexts_are_refused_and_nothing_is_lost(scheme):
    some = cohort(3, 2, 5)
    holder, multiplier = some.halves(scheme)
    masks = holder.encrypted_masks(0)
    for bad in itertools.chain(spoiled(masks), [[*masks[:-1], b"last"]]):
        with pytest.raises(PeerError):
            multiplier.add(0, bad)
    multiplier.add(0, masks)
    blinded = multiplier.finish(some.no_dose())
    for bad in itertools.chain(spoiled(blinded), [[*blinded[:-1], masks[0]]]):
        with pytest.raises(PeerError):
            holder.open(bad)
    assert np.abs(holder.open(blinded) - some.plain_table()).max() <= TOLERANCE[scheme]


@each_scheme
def test_a_malformed_key_is_refused(scheme):
    some = cohort(3, 2, 5)
    public = some.key_holder(scheme).public
    first, second = decode(public, tuple[bytes, bytes])
    pairs = (first[1:], second), (first, second[:-1]), (second, first), (b"", b"")
    for bad in b"", public[:-1], *map(encode, pairs):
        with pytest.raises(PeerError):
            some.multiplier(scheme, bad)


@each_scheme
def test_each_batch_counts_once_and_the_table_finishes_once(scheme):
    some = cohort(3, 2, 5)
    holder, multiplier = some.halves(scheme)
    masks = holder.encrypted_masks(0)
    with pytest.raises(ValueError, match="lacks 1 of"):
        multiplier.finish(some.no_dose())
    multiplier.add(0, masks)
    for batch in -1, 1:
        with pytest.raises(PeerError, match="no batch"):
            holder.encrypted_masks(batch)
    for batch in -1, 0, 1:
        with pytest.raises(PeerError, match="not awaited"):
            multiplier.add(batch, masks)
    with pytest.raises(ValueError, match="the dose must"):
        multiplier.finish(some.no_dose() + table.MAX_DOSE + 1)
    multiplier.finish(some.no_dose())
    with pytest.raises(ValueError, match="already finished"):
        multiplier.finish(some.no_dose())


def test_terms_that_would_give_a_wrong_table_are_refused():
    rows = np.zeros((2, 3), np.int64)
    with pytest.raises(InputError, match="choose ckks or paillier"):
        table.key_holder("plain", rows, [1, 1], 2, 3)
    for weights in [1], [0, 1], [1, 17]:
        with pytest.raises(ValueError, match="weight"):
            table.key_holder("ckks", rows, weights, 2, 3)
    with pytest.raises(ValueError, match="taste"):
        table.key_holder("ckks", rows, [1, 1], 4, 3)
    with pytest.raises(ValueError, match="people"):
        table.key_holder("ckks", rows[:0], [], 2, 3)
    with pytest.raises(ValueError, match="each share"):
        table.key_holder("ckks", rows + 2**30 + 1, [1, 1], 2, 3).encrypted_masks(0)


def test_seal_objects_also_travel_where_there_is_no_memory_file(monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)
    some = cohort(3, 2, 5)
    assert some.error("ckks", some.no_dose()) <= TOLERANCE["ckks"]


def test_the_paillier_key_has_2048_bits():
    public = cohort(1, 1, 1).key_holder("paillier").public
    assert int.from_bytes(decode(public, tuple[bytes, bytes])[0]).bit_length() == 8 * paillier.KEY_BYTES >= 2048
