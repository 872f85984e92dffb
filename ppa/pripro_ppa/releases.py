"""The PPA's half of a round."""

import contextlib
import os

from pripro_common.crypto import masking, sealing
from pripro_common.crypto.randomness import RandomBytes
from pripro_common.errors import PeerError
from pripro_common.messages import Round
from pripro_common.plan import Plan
from pripro_common.study import MAX_COHORT
from pripro_ppa.keys import Keys


class Ppa:
    """Answers the RSP. A seed opens for one round only and a round is released once, so no seed is used twice."""

    def __init__(self, plan: Plan, keys: Keys, season: int, random_bytes: RandomBytes = os.urandom) -> None:
        self._plan, self._keys, self._season, self._random_bytes = plan, keys, season, random_bytes
        self._seeds: dict[Round, dict[bytes, bytes]] = {}
        self._released: dict[Round, tuple[frozenset[bytes], bytes]] = {}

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
        members = frozenset(cohort)
        if round not in self._released:
            total = masking.dose(round.length, round.noise_scale, self._random_bytes)
            for seed in self._take_seeds(round, members):
                total += masking.mask(seed, round.length)
            self._released[round] = members, total.tobytes()
        released_to, answer = self._released[round]
        if members != released_to:
            raise PeerError("the round was already released for another cohort")
        return answer

    def _take_seeds(self, round: Round, members: frozenset[bytes]) -> list[bytes]:
        if not members <= self._seeds.get(round, {}).keys():
            raise PeerError("the cohort names uploads whose seeds did not open in this round")
        if len(members) < self._plan.study.minimum_cohort:
            raise PeerError(f"{len(members)} uploads are below the minimum cohort")
        seeds = self._seeds.pop(round)
        return [seeds[pseudonym] for pseudonym in members]
