"""Devices that depart from the protocol, to lie or to serve a rival."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from pripro_client.device import Device, Job
from pripro_common.arrays import Integers
from pripro_common.crypto.masking import CLIP
from pripro_common.messages import Round, encode

if TYPE_CHECKING:
    from pripro_simulations.attacks.contract import Attack


@dataclass(eq=False, repr=False)
class AlteredDevice(Device):
    attack: "Attack | None" = None
    liar: int = 0
    """Its number among the liars."""
    plaintext: bool = False

    @classmethod
    def of(cls, device: Device, **changes: Any) -> "AlteredDevice":
        return cls(**{each.name: getattr(device, each.name) for each in fields(device) if each.init} | changes)

    def contribution(self, job: Job) -> Integers:
        honest = super().contribution(job)
        if self.attack is None or job.task.name not in self.attack.tasks:
            return honest
        return np.asarray(CLIP * self.attack.lie(job, honest / CLIP, self.liar)).astype(np.int64).reshape(honest.shape)

    def upload(self, round: Round, integers: Integers) -> bytes:
        if self.plaintext:
            return encode((self.identity.credential.pseudonym, integers.astype("<u4").tobytes()))
        return super().upload(round, integers)
