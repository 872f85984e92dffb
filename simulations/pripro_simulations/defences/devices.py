"""Devices that depart from the protocol, to lie or to serve a rival."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from itertools import takewhile
from typing import TYPE_CHECKING, Any
from unittest import mock

import numpy as np

from pripro_client.device import Device, Job
from pripro_common.arrays import Floats, Integers
from pripro_common.crypto.masking import CLIP
from pripro_common.errors import InputError, PriProError
from pripro_common.messages import Round, encode
from pripro_server.rounds import Rsp
from pripro_simulations.plugins import blamed_on

if TYPE_CHECKING:
    from pripro_simulations.attacks.contract import Attack

_FAILED = b"a liar failed:"
_LARGEST_LIE = 2.0**63 / CLIP


class _LieError(InputError):
    pass


@dataclass(eq=False, repr=False)
class AlteredDevice(Device):
    attack: "Attack | None" = None
    liar: int = 0
    """Its number among the liars."""
    plaintext: bool = False

    @classmethod
    def of(cls, device: Device, **changes: Any) -> "AlteredDevice":
        return cls(**{each.name: getattr(device, each.name) for each in fields(device) if each.init} | changes)

    def answer(self, announcement: bytes) -> bytes:
        try:
            return super().answer(announcement)
        except _LieError as error:  # The ClientApp lets no error out, so it travels in place of the upload.
            return _FAILED + str(error).encode(errors="replace")

    def contribution(self, job: Job) -> Integers:
        honest = super().contribution(job)
        if self.attack is None or job.task.name not in self.attack.tasks:
            return honest
        return (CLIP * checked_lie(self.attack, job, honest / CLIP, self.liar)).astype(np.int64)

    def upload(self, round: Round, integers: Integers) -> bytes:
        if self.plaintext:
            return encode((self.identity.credential.pseudonym, integers.astype("<u4").tobytes()))
        return super().upload(round, integers)


def checked_lie(attack: "Attack", job: Job, honest: Floats, liar: int) -> Floats:
    culprit = f"the attack {attack.name} failed for liar {liar} in round {job.round.number} of {job.task.name}"
    try:
        with blamed_on(culprit):
            lie = np.asarray(attack.lie(job, honest, liar), float)
    except PriProError as error:
        raise _LieError(error) from error
    if lie.shape != honest.shape or not (np.abs(lie) < _LARGEST_LIE).all():
        raise _LieError(f"{culprit}: it must give {honest.size:,} finite numbers, each within ±{_LARGEST_LIE:.1e}")
    return lie


@contextmanager
def stopping_if_a_liar_fails(rsp: Rsp) -> Iterator[None]:
    """Else that liar would only fall silent, which would pass for a defence that works."""
    causes: list[str] = []
    receive, rounds = rsp.receive, rsp.rounds

    def hear(upload: bytes) -> None:
        if upload.startswith(_FAILED):
            causes.append(upload.removeprefix(_FAILED).decode())
        else:
            receive(upload)

    # The season ends early and this raises afterwards, because Flower's runtime would lose the cause.
    with mock.patch.multiple(rsp, receive=hear, rounds=lambda: takewhile(lambda _: not causes, rounds())):
        yield
    if causes:
        raise InputError(min(causes))
