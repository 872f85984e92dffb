"""Invitations, and the blind signatures that they are redeemed for."""

import os
from dataclasses import dataclass, field

from cryptography.hazmat.primitives.asymmetric import rsa

from pripro_common.crypto import blind_rsa, signing
from pripro_common.errors import PeerError
from pripro_common.messages import Enrolment, Invitation, SeasonKey, Signed
from pripro_common.study import Study
from pripro_ppa.keys import Keys


@dataclass(repr=False)
class _Season:
    number: int
    key: rsa.RSAPrivateKey = field(default_factory=blind_rsa.new_key)
    requests: dict[bytes, bytes] = field(default_factory=dict)
    waiting: dict[bytes, bytes] = field(default_factory=dict)
    issued: dict[bytes, bytes] = field(default_factory=dict)


class Registrar:
    """Gives each invitation one signature a season.

    Signatures are handed out a batch at a time. Otherwise a pseudonym that appears just after
    someone enrols would plainly be theirs.
    """

    def __init__(self, study: Study, keys: Keys, season: int) -> None:
        self._study, self._digest, self._keys = study, study.digest(), keys
        self._tokens: set[bytes] = set()
        self._season = _Season(season)

    def invite(self) -> Invitation:
        self._tokens.add(token := os.urandom(32))
        public_keys = (key.public_key().public_bytes_raw() for key in (self._keys.signing, self._keys.sealing))
        return Invitation(token, self._digest, *public_keys)

    def next_season(self) -> None:
        self._season = _Season(self._season.number + 1)

    def season_key(self) -> Signed:
        modulus = self._season.key.public_key().public_numbers().n.to_bytes(blind_rsa.KEY_BITS // 8)
        return signing.sign(SeasonKey(self._digest, self._season.number, modulus), self._keys.signing)

    def enrol(self, request: Enrolment) -> None:
        """Join the open batch. Repeating the same request is harmless."""
        season = self._season
        if request.token not in self._tokens:
            raise PeerError("the invitation is unknown")
        if request.season != season.number:
            raise PeerError(f"season {request.season} is not open")
        if request.token not in season.requests:
            season.waiting[request.token] = blind_rsa.blind_sign(season.key, request.blinded)
            season.requests[request.token] = request.blinded
        elif season.requests[request.token] != request.blinded:
            raise PeerError("the invitation is already used this season")

    def close_batch(self) -> bool:
        """False, and the batch stays open, while it is too small to hide in."""
        if len(self._season.waiting) < self._study.minimum_cohort:
            return False
        self._season.issued |= self._season.waiting
        self._season.waiting = {}
        return True

    def collect(self, token: bytes) -> bytes:
        if token not in self._season.issued:
            raise PeerError("no signature is ready for this invitation; its batch may still be open")
        return self._season.issued[token]
