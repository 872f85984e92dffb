"""A vector as two shares modulo 2^32, each of which alone says nothing: a masked vector, and a seed."""

import numpy as np

from pripro_common.arrays import Floats, Integers, Words
from pripro_common.crypto.randomness import RandomBytes, gaussian, stream

CLIP = 2**14
"""The greatest length of an honest upload. A task's length 1 is this many integer steps."""


def clip(vector: Floats) -> Integers:
    """A finite `vector` in integer steps, scaled down if need be so that its length is at most CLIP."""
    scaled = vector.astype(np.float64)
    scaled /= max(1.0, np.abs(scaled).max())  # First, so that the squares cannot overflow.
    scaled *= CLIP / max(1.0, float(np.sqrt(scaled @ scaled)))
    integers = scaled.astype(np.int64)  # Toward zero, which can only shorten it.
    if integers @ integers > CLIP**2:
        raise ArithmeticError("a clipped vector is too long")
    return integers


def mask(seed: bytes, length: int) -> Words:
    return np.frombuffer(stream(seed)(4 * length), "<u4")


def hide(integers: Integers, seed: bytes) -> Words:
    return integers.astype(np.uint32) - mask(seed, len(integers))


def dose(length: int, scale: float, random_bytes: RandomBytes) -> Words:
    """One server's noise. Rounding is post-processing, so the continuous Gaussian's guarantee holds."""
    return np.rint(scale * gaussian(length, random_bytes)).astype(np.int64).astype(np.uint32)
