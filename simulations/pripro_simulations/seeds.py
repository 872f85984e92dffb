"""Repeatable randomness. It lives here, where no deployment can import it."""

import hashlib
import os

import numpy as np

from pripro_common.crypto.randomness import RandomBytes, stream


def random_bytes(seed: int | None, purpose: str) -> RandomBytes:
    """With no seed, the operating system's generator, as in a deployment."""
    return os.urandom if seed is None else stream(hashlib.sha256(f"{seed}/{purpose}".encode()).digest())


def generator(seed: int | None, purpose: str) -> np.random.Generator:
    return np.random.default_rng(int.from_bytes(random_bytes(seed, purpose)(16)))
