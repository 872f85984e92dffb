"""The table under Paillier, exactly.

Both shares are shifted so that a person's vector is a - m, with a (the RSP's) and m (the PPA's) not negative. Each
server then has one term of G = Σ weight · (a ⊗ a + m ⊗ m - a ⊗ m - m ⊗ a) in the clear. The RSP forms
H = Σ a ⊗ Enc(weight · m), which holds both cross terms, as the second is the transpose of the first. It covers every
number of H with a random pad, and sends the rest of the table in the clear with the same pads added, so they cancel.
Outside the ciphertexts all is modulo 2^64, in which the result fits.

A ciphertext is (1 + n)^plaintext · h^r modulo n², for one public n-th power h (Damgård, Jurik and Nielsen). So its
randomness comes from precomputed powers, and a fresh r hides how the RSP made a ciphertext even from the key holder.
"""

import os
from dataclasses import dataclass

import numpy as np
import phe
from gmpy2 import gcd, invert, mpz
from numpy.typing import NDArray

from pripro_common import messages
from pripro_common.arrays import Integers
from pripro_common.crypto.masking import MAX_TABLE_SHARE
from pripro_common.crypto.noise import FULL_WEIGHT
from pripro_common.errors import PeerError
from pripro_common.homomorphic import table
from pripro_common.homomorphic.powers import FixedBase, products_of_powers

KEY_BYTES = 256
CIPHERTEXT_BYTES = 2 * KEY_BYTES
EXPONENT_BYTES = KEY_BYTES + 16
"""Enough beyond the order of h that a random exponent is uniform modulo it."""

PAD_BITS = 64
"""A pad is this much longer than the number under it, which therefore shows with probability 2^-64."""

BATCH_SIZE = 1024
SHIFT = MAX_TABLE_SHARE

Fields = NDArray[np.uint8]
"""Numbers in little-endian bytes, shape (plaintexts, numbers in each, bytes in each)."""


@dataclass(frozen=True)
class Packing:
    """H in strips, each as wide as the numbers that one plaintext holds."""

    shares: table.Shares

    @property
    def field_bytes(self) -> int:
        largest = self.shares.people * FULL_WEIGHT * (2 * SHIFT) ** 2
        return (largest.bit_length() + PAD_BITS) // 8 + 1  # At least one bit to spare, for the carry from the pad.

    @property
    def width(self) -> int:
        return (KEY_BYTES - 1) // self.field_bytes

    @property
    def heights(self) -> list[int]:
        """The table needs only the rows and the columns of H that lie within the taste."""
        taste, length = self.shares.taste, self.shares.length
        return [length if start < taste else taste for start in range(0, length, self.width)]

    def pack(self, row: Integers) -> list[int]:
        """A plaintext for each strip."""
        fields = np.zeros((len(self.heights) * self.width, self.field_bytes), np.uint8)
        fields[: len(row), :8] = row.astype("<u8")[:, None].view(np.uint8)
        return _plaintexts(fields.reshape(-1, self.width, self.field_bytes))

    def fields(self, data: bytes) -> Fields:
        return np.frombuffer(data, np.uint8).reshape(-1, self.width, self.field_bytes).copy()

    def cross_terms(self, fields: Fields) -> Integers:
        """H + Hᵀ modulo 2^64, shape (taste, length), from every strip's rows in turn."""
        taste, length = self.shares.taste, self.shares.length
        strips = np.split(fields[:, :, :8].copy().view("<i8")[:, :, 0], np.cumsum(self.heights[:-1], dtype=int))
        rows = np.hstack([strip[:taste] for strip in strips])[:, :length]
        columns = np.hstack(strips[: -(-taste // self.width)])[:, :taste]
        return np.asarray(rows + columns.T)


class KeyHolder(table.KeyHolder):
    def __init__(self, masks: table.Shares) -> None:
        self._masks = masks
        self._packing = Packing(masks)
        public_key, self._key = phe.generate_paillier_keypair(n_length=8 * KEY_BYTES)
        self._n = mpz(public_key.n)
        h = public_key.raw_encrypt(0)
        self.public = messages.encode((public_key.n.to_bytes(KEY_BYTES), h.to_bytes(CIPHERTEXT_BYTES)))
        self._h_modulo_p_square = FixedBase(h, self._key.psquare, KEY_BYTES // 2)
        self._h_modulo_q_square = FixedBase(h, self._key.qsquare, KEY_BYTES // 2)
        self._p_square_inverse = invert(self._key.psquare, self._key.qsquare)

    def encrypted_masks(self, batch: int) -> list[bytes]:
        weights, rows = self._masks.batch(batch, BATCH_SIZE)
        return [
            _encrypted(plaintext, self._encrypted_zero(), self._n)
            for row in weights * (SHIFT - rows)
            for plaintext in self._packing.pack(row)
        ]

    def open(self, blinded: list[bytes]) -> Integers:
        taste, length = self._masks.taste, self._masks.length
        table.expect_count(blinded, sum(self._packing.heights) + 1)
        *ciphertexts, rest = blinded
        if len(rest) != 8 * taste * length:
            raise PeerError("the blinded table has the wrong size")
        total: Integers = -self._packing.cross_terms(self.decrypt(ciphertexts))
        total += np.frombuffer(rest, "<i8").reshape(taste, length)
        for batch in range(self._masks.batches(BATCH_SIZE)):
            weights, rows = self._masks.batch(batch, BATCH_SIZE)
            total += _own_term(weights, SHIFT - rows, taste)
        return total

    def decrypt(self, ciphertexts: list[bytes]) -> Fields:
        """All the numbers that the ciphertexts show the key holder."""
        size = self._packing.width * self._packing.field_bytes
        plaintexts = [self._key.raw_decrypt(int(_received(data, self._n))) for data in ciphertexts]
        if any(plaintext >> 8 * size for plaintext in plaintexts):
            raise PeerError("the ciphertext does not belong to this table")
        return self._packing.fields(b"".join(plaintext.to_bytes(size, "little") for plaintext in plaintexts))

    def _encrypted_zero(self) -> mpz:
        """h^r by the Chinese remainder theorem. Modulo p² the order of h divides p - 1."""
        key, exponent = self._key, _random_exponent()
        modulo_p = self._h_modulo_p_square.power(exponent % (key.p - 1))
        modulo_q = self._h_modulo_q_square.power(exponent % (key.q - 1))
        return modulo_p + (modulo_q - modulo_p) * self._p_square_inverse % key.qsquare * key.psquare


class Multiplier(table.Multiplier):
    def __init__(self, public: bytes, masked: table.Shares) -> None:
        super().__init__(masked, BATCH_SIZE)
        self._packing = Packing(masked)
        n, h = messages.decode(public, tuple[bytes, bytes])
        self._n = mpz.from_bytes(n)
        if self._n.bit_length() != 8 * KEY_BYTES:
            raise PeerError(f"the Paillier key must have {8 * KEY_BYTES} bits")
        self._h = _received(h, self._n)
        self._strips = [[mpz(1)] * height for height in self._packing.heights]
        self._own = np.zeros((masked.taste, masked.length), np.int64)

    def _add(self, weights: Integers, rows: Integers, ciphertexts: list[bytes]) -> None:
        count, modulus = len(self._strips), self._n**2
        table.expect_count(ciphertexts, len(rows) * count)
        masks = [_received(data, self._n) for data in ciphertexts]
        shifted = SHIFT + rows
        self._own += _own_term(weights, shifted, self._masked.taste)
        exponents = shifted.T.astype(np.uint32)
        for index, strip in enumerate(self._strips):
            terms = products_of_powers(masks[index::count], exponents[: len(strip)], modulus)
            strip[:] = [total * term % modulus for total, term in zip(strip, terms, strict=True)]

    def _finish(self, dose: Integers) -> list[bytes]:
        packing = self._packing
        totals = [total for strip in self._strips for total in strip]
        pads = packing.fields(os.urandom(len(totals) * packing.width * packing.field_bytes))
        pads[:, :, -1] >>= 1
        h = FixedBase(self._h, self._n**2, EXPONENT_BYTES)
        padded = [
            _encrypted(pad, total * h.power(_random_exponent()), self._n)
            for total, pad in zip(totals, _plaintexts(pads), strict=True)
        ]
        return [*padded, (self._own + dose + packing.cross_terms(pads)).astype("<i8").tobytes()]


def _own_term(weights: Integers, rows: Integers, taste: int) -> Integers:
    return np.asarray((weights * rows[:, :taste]).T @ rows)


def _plaintexts(fields: Fields) -> list[int]:
    return [int.from_bytes(numbers.tobytes(), "little") for numbers in fields]


def _random_exponent() -> int:
    return int.from_bytes(os.urandom(EXPONENT_BYTES))


def _encrypted(plaintext: int, onto: mpz, n: mpz) -> bytes:
    """The ciphertext `onto` with `plaintext` added to what it holds."""
    return bytes(((1 + n * plaintext) * onto % n**2).to_bytes(CIPHERTEXT_BYTES))


def _received(data: bytes, n: mpz) -> mpz:
    ciphertext = mpz.from_bytes(data)
    if len(data) != CIPHERTEXT_BYTES or ciphertext >= n**2 or gcd(ciphertext, n) != 1:
        raise PeerError("the ciphertext is malformed")
    return ciphertext
