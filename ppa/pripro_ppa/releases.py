"""The PPA's half of a round."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from pripro_common.arrays import Integers, Words
from pripro_common.crypto import masking, noise, sealing
from pripro_common.crypto.randomness import SEED_BYTES, RandomBytes
from pripro_common.errors import PeerError
from pripro_common.homomorphic import comparison, table
from pripro_common.length_check.distance import BATCH
from pripro_common.messages import Hidden, Opened, Round, encode
from pripro_common.plan import Plan
from pripro_common.study import MAX_COHORT
from pripro_ppa.keys import Keys
from pripro_ppa.length_check import Check


@dataclass(repr=False)
class _Open:
    """The round in progress."""

    round: Round
    seeds: dict[bytes, bytes]
    challenge: bytes
    checked: set[bytes] = field(default_factory=set)
    check: Check | None = None
    key_holder: table.KeyHolder | None = None


class Ppa:
    """Answers the RSP. A seed opens for one round only, and a round opens once, so no seed is used twice."""

    def __init__(self, plan: Plan, keys: Keys, season: int, random_bytes: RandomBytes = os.urandom) -> None:
        self._plan, self._keys, self._season, self._random_bytes = plan, keys, season, random_bytes
        self._comparison_key = comparison.KeyHolder()
        self._open: _Open | None = None
        self._ever_opened: set[Round] = set()
        self._released: dict[Round, tuple[bytes, bytes]] = {}

    def open_seeds(self, round: Round, sealed: dict[bytes, bytes]) -> Opened:
        self._plan.stage_of(round, self._season)
        if len(sealed) > MAX_COHORT:
            raise PeerError(f"a round holds at most {MAX_COHORT:,} uploads")
        if round in self._ever_opened:
            raise PeerError("the round was opened before")
        self._ever_opened.add(round)
        seeds = {}
        for pseudonym, box in sealed.items():
            with contextlib.suppress(PeerError):
                seeds[pseudonym] = sealing.unseal(box, self._keys.sealing, pseudonym, round)
        self._open = _Open(round, seeds, self._random_bytes(SEED_BYTES))
        return Opened(list(seeds), self._open.challenge, self._comparison_key.public)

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

        return self._once(round, sorted(set(cohort)), release)

    def open_table(self, round: Round, weights: dict[bytes, int]) -> bytes:
        if not round.taste or round in self._released:
            raise PeerError("the round is not a table that is still to be released")
        if not all(1 <= weight <= noise.FULL_WEIGHT for weight in weights.values()):
            raise PeerError("a weight is out of range")
        masks = masking.signed(np.stack(list(self._take_masks(round, weights.keys()))))
        holder = table.key_holder(self._plan.study.encryption, masks, list(weights.values()), round.taste, round.length)
        self._state(round).key_holder = holder
        return holder.public

    def table_masks(self, round: Round, batch: int) -> list[bytes]:
        return self._key_holder(round).encrypted_masks(batch)

    def release_table(self, round: Round, blinded: list[bytes]) -> bytes:
        def release() -> bytes:
            total = self._key_holder(round).open(blinded) + self._dose(round)
            return noise.coarsened(total, round).astype("<i8").tobytes()

        return self._once(round, blinded, release)

    def _once(self, round: Round, request: list[bytes], release: Callable[[], bytes]) -> bytes:
        """A repeated request gets the stored answer, because fresh noise could be averaged away."""
        digest = hashlib.sha256(encode(request)).digest()
        if round not in self._released:
            self._released[round] = digest, release()
            self._open = None
        if self._released[round][0] != digest:
            raise PeerError("the round was already released for another request")
        return self._released[round][1]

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

    def _state(self, round: Round) -> _Open:
        if self._open is None or self._open.round != round:
            raise PeerError("the round is not open")
        return self._open

    def _check(self, round: Round) -> Check:
        if (check := self._state(round).check) is None:
            raise PeerError("no length check has begun")
        return check

    def _key_holder(self, round: Round) -> table.KeyHolder:
        if (holder := self._state(round).key_holder) is None:
            raise PeerError("no table is open")
        return holder
