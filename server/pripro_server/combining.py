"""Turns masked uploads into a noisy total, with the PPA: as a sum, or as the encrypted correlation table."""

from collections.abc import Mapping

import numpy as np

from pripro_common.arrays import Integers, Words
from pripro_common.crypto import masking
from pripro_common.homomorphic import table
from pripro_common.messages import Agency, Round, array_of


def noisy_sum(round: Round, masked: Mapping[bytes, Words], dose: Integers, ppa: Agency) -> Integers:
    total = array_of(ppa.release_sum(round, list(masked)), "<u4", dose.shape) + dose.astype(np.uint32)
    for vector in masked.values():
        total += vector
    return masking.signed(total)


def noisy_table(
    round: Round, masked: Mapping[bytes, Words], weights: dict[bytes, int], dose: Integers, ppa: Agency, scheme: str
) -> Integers:
    """The sum of weight × outer(taste, vector). The RSP forms the products, so no device can choose a matrix."""
    shares = masking.signed(np.stack([masked[pseudonym] for pseudonym in weights]))
    key = ppa.open_table(round, weights)
    blinded = []
    if key:
        multiplier = table.multiplier(scheme, key, shares, list(weights.values()), round.taste, round.length)
        for batch in range(multiplier.batches):
            multiplier.add(batch, ppa.table_masks(round, batch))
        blinded = multiplier.finish(dose)
    return array_of(ppa.release_table(round, blinded), "<i8", dose.shape)
