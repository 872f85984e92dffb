"""Phones whose vectors an experiment sets. Clipping, masking, signing and the ledger stay the device's own."""

from dataclasses import dataclass

import numpy as np

from pripro_client.device import Job
from pripro_common.arrays import Floats
from pripro_common.messages import Round
from pripro_simulations.defences.devices import AlteredDevice


def width(round: Round) -> int:
    """How many orthogonal vectors of full effect the round has room for."""
    return round.taste or round.length


@dataclass(eq=False, repr=False)
class Planted(AlteredDevice):
    """Sends zeros, or a vector of full length along one coordinate in each round that has it."""

    coordinate: int | None = None

    def vector(self, job: Job) -> Floats:
        vector = np.zeros(job.round.length)
        if self.coordinate is not None and self.coordinate < width(job.round):
            vector[self.coordinate] = 1
        return vector
