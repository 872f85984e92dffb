"""The PPA's half of a round."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator, Set
from functools import reduce

import numpy as np

from pripro_common.arrays import Integers, Words
from pripro_common.crypto import masking, noise, sealing
from pripro_common.crypto.randomness import RandomBytes
from pripro_common.errors import PeerError
from pripro_common.homomorphic import table
from pripro_common.messages import Round, encode
from pripro_common.plan import Plan
from pripro_common.study import MAX_COHORT
from pripro_ppa.keys import Keys


class Ppa:
    """Answers the RSP. A seed opens for one round only and a round is released once, so no seed is used twice."""

    def __init__(self, plan: Plan, keys: Keys, season: int, random_bytes: RandomBytes = os.urandom) -> None:
        self._plan, self._keys, self._season, self._random_bytes = plan, keys, season, random_bytes
        self._seeds: dict[Round, dict[bytes, bytes]] = {}
        self._released: dict[Round, tuple[bytes, bytes]] = {}
        self._tables: dict[Round, table.KeyHolder] = {}

    def open_seeds(self, round: Round, sealed: dict[bytes, bytes]) -> list[bytes]:
        self._plan.stage_of(round, self._season)
        if len(sealed) > MAX_COHORT:
            raise PeerError(f"a round holds at most {MAX_COHORT:,} uploads")
        seeds = {}
        for pseudonym, box in sealed.items():
            with contextlib.suppress(PeerError):
                seeds[pseudonym] = sealing.unseal(box, self._keys.sealing, pseudonym, round)
        self._seeds = {round: seeds}  # Rounds run one at a time, so this also drops those of a failed round.
        return list(seeds)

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
        self._tables = {round: holder}
        return holder.public

    def table_masks(self, round: Round, batch: int) -> list[bytes]:
        return self._key_holder(round).encrypted_masks(batch)

    def release_table(self, round: Round, blinded: list[bytes]) -> bytes:
        def release() -> bytes:
            total = self._key_holder(round).open(blinded) + self._dose(round)
            del self._tables[round]
            return noise.coarsened(total, round).astype("<i8").tobytes()

        return self._once(round, blinded, release)

    def _once(self, round: Round, request: list[bytes], release: Callable[[], bytes]) -> bytes:
        """A repeated request gets the stored answer, because fresh noise could be averaged away."""
        digest = hashlib.sha256(encode(request)).digest()
        if round not in self._released:
            self._released[round] = digest, release()
        if self._released[round][0] != digest:
            raise PeerError("the round was already released for another request")
        return self._released[round][1]

    def _dose(self, round: Round) -> Integers:
        return noise.dose(round, self._random_bytes)

    def _key_holder(self, round: Round) -> table.KeyHolder:
        if round not in self._tables:
            raise PeerError("no table is open for the round")
        return self._tables[round]

    def _take_masks(self, round: Round, members: Set[bytes]) -> Iterator[Words]:
        if not members <= self._seeds.get(round, {}).keys():
            raise PeerError("the cohort names uploads whose seeds did not open in this round")
        if len(members) < self._plan.study.minimum_cohort:
            raise PeerError(f"{len(members)} uploads are below the minimum cohort")
        seeds = self._seeds.pop(round)
        return (masking.mask(seeds[pseudonym], round) for pseudonym in members)
