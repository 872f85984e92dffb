"""Modular powers that share their work: many powers of one base, and many products of powers of the same bases."""

from collections.abc import Iterator
from itertools import accumulate, repeat

import numpy as np
from gmpy2 import mpz, powmod

from pripro_common.arrays import Words


class FixedBase:
    """Powers of `base` at one multiplication for each byte of the exponent."""

    def __init__(self, base: int, modulus: int, exponent_bytes: int) -> None:
        self._modulus = modulus = mpz(modulus)
        self._by_place = []
        for _ in range(exponent_bytes):
            *powers, base = accumulate(repeat(mpz(base), 256), lambda a, b: a * b % modulus, initial=mpz(1))
            self._by_place.append(powers)

    def power(self, exponent: int) -> mpz:
        result = mpz(1)
        for powers, digit in zip(self._by_place, exponent.to_bytes(len(self._by_place), "little"), strict=True):
            result = result * powers[digit] % self._modulus
        return result


def products_of_powers(bases: list[mpz], exponents: Words, modulus: mpz) -> Iterator[mpz]:
    """Π bases[k] ^ row[k] for each row of `exponents`, by Pippenger's buckets: four multiplications a power."""
    by_place = [powmod(base, 256**place, modulus) for base in bases for place in range(4)]
    for digits in np.ascontiguousarray(exponents, "<u4").view(np.uint8):
        buckets = [mpz(1)] * 256
        for power, digit in zip(by_place, digits.tobytes(), strict=True):
            buckets[digit] = buckets[digit] * power % modulus
        # The running product has taken in bucket d for the last d steps, which raises that bucket to the power d.
        running = result = mpz(1)
        for bucket in buckets[:0:-1]:
            running = running * bucket % modulus
            result = result * running % modulus
        yield result
