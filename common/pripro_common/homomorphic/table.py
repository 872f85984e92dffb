"""The correlation table G = Σ weight · taste ⊗ vector, computed by two servers of which neither sees a vector.

A person's vector is the RSP's masked vector plus the PPA's mask, and their taste is its first coordinates. The PPA
(the key holder) encrypts its masks a batch at a time. The RSP (the multiplier) forms the products and adds its dose
of noise, and the PPA opens G + dose. Bytes go in and out; nothing here does I/O.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Protocol

import numpy as np

from pripro_common.arrays import Integers
from pripro_common.crypto.masking import CLIP, MAX_TABLE_SHARE
from pripro_common.crypto.noise import FULL_WEIGHT
from pripro_common.errors import InputError, PeerError
from pripro_common.study import MAX_COHORT

SCHEMES = ("ckks", "paillier")
SENSITIVITY = FULL_WEIGHT * CLIP**2
"""The most that one honest person of full weight moves the table."""

# The schemes leave room for this, on top of the largest cohort with vectors up to 2 · CLIP long.
MAX_DOSE = 14_000 * SENSITIVITY


class Rows(Protocol):
    """One server's shares, a row for each person. An array will do, or something that makes rows when sliced."""

    def __len__(self) -> int: ...
    def __getitem__(self, people: slice, /) -> Integers: ...


@dataclass(frozen=True)
class Shares:
    """One server's rows, with what both servers know about the table."""

    rows: Rows
    weights: Integers
    taste: int
    length: int

    def __post_init__(self) -> None:
        if not 1 <= self.people <= MAX_COHORT:
            raise ValueError(f"a table holds 1 to {MAX_COHORT:,} people, not {self.people:,}")
        if self.weights.shape != (self.people,) or self.weights.min() < 1 or self.weights.max() > FULL_WEIGHT:
            raise ValueError(f"each person needs one weight from 1 to {FULL_WEIGHT}")
        if not 1 <= self.taste <= self.length:
            raise ValueError(f"taste must be from 1 to the length, {self.length}, not {self.taste}")

    @property
    def people(self) -> int:
        return len(self.rows)

    def batches(self, size: int) -> int:
        return -(-self.people // size)

    def batch(self, number: int, size: int) -> tuple[Integers, Integers]:
        """The weights (people, 1) and the rows (people, length) of one batch of `size` people."""
        if not 0 <= number < self.batches(size):
            raise PeerError(f"the table has no batch {number}")
        people = slice(number * size, min((number + 1) * size, self.people))
        rows, weights = np.asarray(self.rows[people], np.int64), self.weights[people]
        if rows.shape != (len(weights), self.length) or rows.min() < -MAX_TABLE_SHARE or rows.max() > MAX_TABLE_SHARE:
            raise ValueError(f"each share must be {self.length} integers within ±{MAX_TABLE_SHARE:,}")
        return weights[:, None], rows


class KeyHolder(ABC):
    """The PPA's half, with a key made for this table alone."""

    public: bytes

    @abstractmethod
    def encrypted_masks(self, batch: int) -> list[bytes]: ...

    @abstractmethod
    def open(self, blinded: list[bytes]) -> Integers:
        """G + the RSP's dose, shape (taste, length)."""


class Multiplier(ABC):
    """The RSP's half. It takes every batch once, in any order, and finishes once."""

    def __init__(self, masked: Shares, batch_size: int) -> None:
        self._masked = masked
        self._batch_size = batch_size
        self.batches = masked.batches(batch_size)
        self._awaited = set(range(self.batches))
        self._finished = False

    def add(self, batch: int, ciphertexts: list[bytes]) -> None:
        """Takes the key holder's `encrypted_masks(batch)`. A batch that is refused changes nothing."""
        if batch not in self._awaited:
            raise PeerError(f"batch {batch} of the table is not awaited")
        self._add(*self._masked.batch(batch, self._batch_size), ciphertexts)
        self._awaited.remove(batch)

    def finish(self, dose: Integers) -> list[bytes]:
        """Ciphertexts that tell the key holder G + `dose` and nothing else."""
        shape = self._masked.taste, self._masked.length
        if self._awaited:
            raise ValueError(f"the table still lacks {len(self._awaited)} of its {self.batches} batches")
        if self._finished:
            raise ValueError("the table is already finished, and a second dose would weaken the first")
        if dose.shape != shape or dose.min() < -MAX_DOSE or dose.max() > MAX_DOSE:
            raise ValueError(f"the dose must have shape {shape} and lie within ±{MAX_DOSE:,}")
        self._finished = True
        return self._finish(dose)

    @abstractmethod
    def _add(self, weights: Integers, rows: Integers, ciphertexts: list[bytes]) -> None: ...

    @abstractmethod
    def _finish(self, dose: Integers) -> list[bytes]: ...


def key_holder(scheme: str, masks: Rows, weights: Sequence[int] | Integers, taste: int, length: int) -> KeyHolder:
    half: KeyHolder = _backend(scheme).KeyHolder(Shares(masks, np.array(weights, np.int64), taste, length))
    return half


def multiplier(
    scheme: str, public: bytes, masked: Rows, weights: Sequence[int] | Integers, taste: int, length: int
) -> Multiplier:
    half: Multiplier = _backend(scheme).Multiplier(public, Shares(masked, np.array(weights, np.int64), taste, length))
    return half


def expect_count(ciphertexts: list[bytes], count: int) -> None:
    if len(ciphertexts) != count:
        raise PeerError(f"expected {count} ciphertexts, and got {len(ciphertexts)}")


def _backend(scheme: str) -> ModuleType:
    if scheme not in SCHEMES:
        raise InputError(f"unknown encryption scheme {scheme!r}; choose {' or '.join(SCHEMES)}")
    return import_module(f"{__package__}.{scheme}")
