"""Turns masked uploads into a noisy total, with the PPA: as a sum, or as the encrypted correlation table."""

from collections.abc import Mapping

import numpy as np

from pripro_common.arrays import Integers, Words
from pripro_common.crypto import masking
from pripro_common.errors import PeerError
from pripro_common.homomorphic import table
from pripro_common.messages import Agency, Round


def noisy_sum(round: Round, masked: Mapping[bytes, Words], dose: Integers, ppa: Agency) -> Integers:
    answer = _sized(ppa.release_sum(round, list(masked)), 4 * dose.size)
    total = np.frombuffer(answer, "<u4") + dose.astype(np.uint32)
    for vector in masked.values():
        total += vector
    return masking.signed(total)


def noisy_table(
    round: Round, masked: Mapping[bytes, Words], weights: dict[bytes, int], dose: Integers, ppa: Agency, scheme: str
) -> Integers:
    """The sum of weight × outer(taste, vector). The RSP forms the products, so no device can choose a matrix."""
    shares = masking.signed(np.stack([masked[pseudonym] for pseudonym in weights]))
    key = ppa.open_table(round, weights)
    multiplier = table.multiplier(scheme, key, shares, list(weights.values()), round.taste, round.length)
    for batch in range(multiplier.batches):
        multiplier.add(batch, ppa.table_masks(round, batch))
    answer = _sized(ppa.release_table(round, multiplier.finish(dose)), 8 * dose.size)
    return np.frombuffer(answer, "<i8").reshape(dose.shape)


def _sized(answer: bytes, size: int) -> bytes:
    if len(answer) != size:
        raise PeerError("the PPA's answer has the wrong size")
    return answer
