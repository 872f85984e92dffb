"""Shares of the squared distance between the RSP's point a and the PPA's point b, for a batch of devices.

Each server hides its point with its vector of the triple (α and β) and sends it over. Then
a·b = (a − α)·b + α·(b − β) + α·β, and one server or the other can work out each term. The PPA's share less the RSP's is
the distance, modulo 2^32, which no distance reaches.
"""

import hashlib

import numpy as np
from numpy.typing import NDArray

from pripro_common.arrays import Longs, Words
from pripro_common.length_check.triples import Hand
from pripro_common.messages import Hidden, array_of

BATCH = 256
"""Devices that are checked in one exchange."""


def hide(points: Words, hand: Hand) -> bytes:
    return (points - hand.vectors[:, 0].astype(np.uint32)).astype("<u4").tobytes()


def rsp_share(points: Words, hand: Hand, from_ppa: bytes, challenge: bytes) -> tuple[Words, Hidden]:
    """Also the RSP's message: its hidden points, and its two triples mixed by a factor that no device could foresee."""
    factor, used, spare = _factor(challenge), hand.vectors[:, 0], hand.vectors[:, 1]
    theirs = array_of(from_ppa, "<u4", points.shape)
    product = _dots(used.astype(np.uint32), theirs) + hand.products[:, 0].astype(np.uint32)
    mixed = (factor * used - spare).astype("<u8").tobytes()
    return 2 * product - _dots(points, points), Hidden(
        hide(points, hand), mixed, _mix(hand, factor).astype("<u8").tobytes()
    )


def ppa_share(points: Words, hand: Hand, from_rsp: Hidden, challenge: bytes) -> tuple[Words, NDArray[np.bool_]]:
    """Also whether each device dealt fairly. One that would shift its distance is missed with a chance of 2^-33."""
    product = _dots(array_of(from_rsp.points, "<u4", points.shape), points) + hand.products[:, 0].astype(np.uint32)
    mixed = np.einsum("ij,ij->i", array_of(from_rsp.mixed_vectors, "<u8", points.shape), hand.vectors[:, 0])
    claimed = array_of(from_rsp.mixed_products, "<u8", (len(points),)) + _mix(hand, _factor(challenge))
    return _dots(points, points) - 2 * product, mixed == claimed


def _mix(hand: Hand, factor: np.uint64) -> Longs:
    return factor * hand.products[:, 0] - hand.products[:, 1]


def _factor(challenge: bytes) -> np.uint64:
    return np.uint64(int.from_bytes(hashlib.sha256(b"pripro factor 1" + challenge).digest()[:8]))


def _dots(left: Words, right: Words) -> Words:
    return np.asarray(np.einsum("ij,ij->i", left, right))
