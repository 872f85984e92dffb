"""Multiplication triples, dealt by the device: random vectors for each server, and shares of their inner products.

With one, the servers can take an inner product of two private vectors in plain arithmetic. The spare is used up to test
that the device dealt fairly. All numbers are modulo 2^64.
"""

import hashlib
import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pripro_common.arrays import Longs
from pripro_common.crypto.randomness import SEED_BYTES, stream
from pripro_common.messages import Round

DEALT_BYTES = SEED_BYTES + 16


class Hand(NamedTuple):
    """One server's part of several devices' triples."""

    vectors: Longs
    """(devices, 2, width) at the RSP: the one to use, then the spare. (devices, 1, width) at the PPA."""
    products: Longs
    """(devices, 2): its shares of the PPA's vector times each of the RSP's."""


def columns(round: Round) -> int:
    """More make the check sharper. Tables get more: they are rare, and there a liar's weight is its length squared."""
    return 1024 if round.taste else 256


def deal(mask_seed: bytes, round: Round) -> bytes:
    """The RSP's hand, which goes in the upload. The PPA's follows from the seed that is sealed to it."""
    seed, theirs = os.urandom(SEED_BYTES), ppa_hand([mask_seed], round)
    products = _expand([seed], 4 * columns(round)).reshape(2, -1) @ theirs.vectors[0, 0]
    return seed + np.asarray(products - theirs.products[0], "<u8").tobytes()


def rsp_hand(dealt: Sequence[bytes], round: Round) -> Hand:
    vectors = _expand([each[:SEED_BYTES] for each in dealt], 4 * columns(round)).reshape(len(dealt), 2, -1)
    return Hand(vectors, np.frombuffer(b"".join(each[SEED_BYTES:] for each in dealt), "<u8").reshape(-1, 2))


def ppa_hand(mask_seeds: Sequence[bytes], round: Round) -> Hand:
    seeds = [hashlib.sha256(b"pripro triple 1" + seed).digest() for seed in mask_seeds]  # Unrelated to the mask.
    numbers = _expand(seeds, 2 * columns(round) + 2)
    return Hand(numbers[:, None, 2:], numbers[:, :2])


def _expand(seeds: Sequence[bytes], count: int) -> Longs:
    return np.frombuffer(b"".join(stream(seed)(8 * count) for seed in seeds), "<u8").reshape(-1, count)
