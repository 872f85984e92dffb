"""The PPA's half of a round."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from pripro_common.arrays import Integers, Words
from pripro_common.crypto import masking, noise, sealing
from pripro_common.crypto.randomness import SEED_BYTES, RandomBytes
from pripro_common.errors import PeerError, UnavailableError
from pripro_common.homomorphic import comparison, table
from pripro_common.length_check.distance import BATCH
from pripro_common.messages import Hidden, Opened, Round, encode
from pripro_common.plan import Plan
from pripro_common.store.records import MemoryRecords, Records
from pripro_common.study import MAX_COHORT
from pripro_ppa.keys import Keys
from pripro_ppa.length_check import Check

OPENED, RELEASED = "opened round", "released round"


@dataclass(repr=False)
class _Open:
    """The round in progress."""

    round: Round
    seeds: dict[bytes, bytes]
    challenge: bytes
    checked: set[bytes] = field(default_factory=set)
    check: Check | None = None
    cohort: bytes = b""
    """The digest of a table's weights."""
    key_holder: table.KeyHolder | None = None


class Ppa:
    """Answers the RSP. A seed opens for one round only, and a round is released once, so no seed is used twice.

    Seeds are only ever in memory. After a restart the RSP opens the round again, and is given the same answers.
    """

    def __init__(
        self,
        plan: Plan,
        keys: Keys,
        season: int,
        random_bytes: RandomBytes = os.urandom,
        records: Records | None = None,
    ) -> None:
        self._plan, self._keys, self._season, self._random_bytes = plan, keys, season, random_bytes
        self._records = records or MemoryRecords()
        self._comparison_key = comparison.KeyHolder()
        self._open: _Open | None = None

    def open_seeds(self, round: Round, sealed: dict[bytes, bytes]) -> Opened:
        self._plan.stage_of(round, self._season)
        if len(sealed) > MAX_COHORT:
            raise PeerError(f"a round holds at most {MAX_COHORT:,} uploads")
        # With the same seeds and challenge a second length check shows nothing new.
        challenge = self._once(OPENED, round, _digest(sealed.items()), lambda: self._random_bytes(SEED_BYTES))
        seeds = {}
        for pseudonym, box in sealed.items():
            with contextlib.suppress(PeerError):
                seeds[pseudonym] = sealing.unseal(box, self._keys.sealing, pseudonym, round)
        self._open = _Open(round, seeds, challenge)
        return Opened(list(seeds), challenge, self._comparison_key.public)

    def begin_check(self, round: Round, batch: list[bytes]) -> bytes:
        state = self._state(round)
        fresh = {each: state.seeds[each] for each in batch if each in state.seeds and each not in state.checked}
        if not 1 <= len(fresh) == len(batch) <= BATCH:
            raise PeerError(f"a batch holds 1 to {BATCH} uploads whose seeds opened, and none is checked twice")
        state.checked.update(batch)
        failure = self._plan.stages[round.task].check_failure
        state.check = Check(round, fresh, state.challenge, failure, self._comparison_key)
        return state.check.hidden_points()

    def compare(self, round: Round, hidden: Hidden) -> bytes:
        return self._check(round).compare(hidden)

    def verdicts(self, round: Round, blinded: bytes) -> list[bytes]:
        return self._check(round).verdicts(blinded)

    def release_sum(self, round: Round, cohort: list[bytes]) -> bytes:
        def release() -> bytes:
            if round.taste:
                raise PeerError("the round is a table, not a sum")
            masks = self._take_masks(round, set(cohort))
            return reduce(np.add, masks, self._dose(round).astype(np.uint32)).tobytes()

        return self._release(round, _digest(set(cohort)), release)

    def open_table(self, round: Round, weights: dict[bytes, int]) -> bytes:
        if not round.taste:
            raise PeerError("the round is a sum, not a table")
        if not all(1 <= weight <= noise.FULL_WEIGHT for weight in weights.values()):
            raise PeerError("a weight is out of range")
        if self._records.get(RELEASED, encode(round)):
            self._state(round).cohort = _digest(weights.items())
            return b""
        masks = masking.signed(np.stack(list(self._take_masks(round, weights.keys()))))
        holder = table.key_holder(self._plan.study.encryption, masks, list(weights.values()), round.taste, round.length)
        state = self._state(round)
        state.cohort, state.key_holder = _digest(weights.items()), holder
        return holder.public

    def table_masks(self, round: Round, batch: int) -> list[bytes]:
        return self._key_holder(round).encrypted_masks(batch)

    def release_table(self, round: Round, blinded: list[bytes]) -> bytes:
        def release() -> bytes:
            total = self._key_holder(round).open(blinded) + self._dose(round)
            return self._coarsened(total, round).astype("<i8").tobytes()

        return self._release(round, self._state(round).cohort, release)

    def _release(self, round: Round, cohort: bytes, release: Callable[[], bytes]) -> bytes:
        answer = self._once(RELEASED, round, cohort, release)
        self._open = None
        return answer

    def _once(self, kind: str, round: Round, request: bytes, answer: Callable[[], bytes]) -> bytes:
        """A repeated request gets the stored answer, because fresh randomness could be averaged away."""
        key = encode(round)
        stored = self._records.get(kind, key) or self._records.add(kind, key, request + answer())
        if not stored.startswith(request):
            raise PeerError(f"this is an already {kind}, and the request differs from the first")
        return stored[len(request) :]

    def _take_masks(self, round: Round, members: Set[bytes]) -> Iterator[Words]:
        state = self._state(round)
        if not members <= state.seeds.keys():
            raise PeerError("the cohort names uploads whose seeds did not open, or are used")
        if len(members) < self._plan.study.minimum_cohort:
            raise PeerError(f"{len(members)} uploads are below the minimum cohort")
        seeds, state.seeds = state.seeds, {}
        return (masking.mask(seeds[pseudonym], round) for pseudonym in members)

    def _dose(self, round: Round) -> Integers:
        return noise.dose(round, self._random_bytes)

    def _coarsened(self, table: Integers, round: Round) -> Integers:
        return noise.coarsened(table, round)

    def _state(self, round: Round) -> _Open:
        if self._open is None or self._open.round != round:
            raise UnavailableError("the round is not open; open it again")
        return self._open

    def _check(self, round: Round) -> Check:
        if (check := self._state(round).check) is None:
            raise PeerError("no length check has begun")
        return check

    def _key_holder(self, round: Round) -> table.KeyHolder:
        if (holder := self._state(round).key_holder) is None:
            raise PeerError("no table is open")
        return holder


def _digest(parts: Iterable[Any]) -> bytes:
    return hashlib.sha256(encode(sorted(parts))).digest()
