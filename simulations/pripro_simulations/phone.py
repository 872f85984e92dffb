"""A simulated phone: the real device, on a connection that may fail."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pripro_client.app import Answers
from pripro_simulations.plugins import Plugin


@dataclass(eq=False)
class Phone:
    device: Answers
    availability: float
    luck: np.random.Generator

    def answer(self, announcement: bytes) -> bytes:
        """Nothing if the phone vanishes: half the time before the round, and half after it was charged."""
        draw = self.luck.random()
        if draw >= (1 + self.availability) / 2:
            return b""
        upload = self.device.answer(announcement)
        return upload if draw < self.availability else b""


@dataclass(frozen=True)
class Fleet:
    """Phones on their way to a worker process, with the plugins that their classes may come from."""

    phones: Sequence[Phone]
    plugins: Sequence[Plugin]

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (pickle.dumps(self.phones), self.plugins)


def _unpack(phones: bytes, plugins: Sequence[Plugin]) -> Fleet:
    for plugin in plugins:
        plugin.load()
    return Fleet(pickle.loads(phones), plugins)
