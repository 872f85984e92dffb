"""How a device turns an invitation into a pseudonym that nobody can link to it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from pripro_common.crypto import blind_rsa, signing
from pripro_common.errors import PeerError
from pripro_common.messages import Credential, Enrolment, Invitation, SeasonKey, Signed, decode, encode


@dataclass(frozen=True)
class Identity:
    season: int
    credential: Credential
    secret: bytes = field(repr=False)

    @cached_property
    def signing_key(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(self.secret)

    def __reduce__(self) -> tuple[Any, ...]:
        return Identity, (self.season, self.credential, self.secret)  # The key object cannot be copied.


class Applicant:
    """Send `request` to the PPA, and give its answer to `finish`."""

    def __init__(self, invitation: Invitation, signed_season_key: Signed) -> None:
        signing.verify(signed_season_key, SeasonKey, invitation.ppa_signing_key)
        self._season_key = decode(signed_season_key.body, SeasonKey)
        if self._season_key.study != invitation.study:
            raise PeerError("the season's key belongs to another study")
        self._key = Ed25519PrivateKey.generate()
        prepared = blind_rsa.prepare(self._key.public_key().public_bytes_raw())
        self._blinded = blind_rsa.blind(self._season_key.public_key, prepared)
        self.request = Enrolment(invitation.token, self._season_key.season, self._blinded.request)

    def finish(self, blind_signature: bytes) -> Identity:
        signature = blind_rsa.finalize(self._season_key.public_key, self._blinded, blind_signature)
        prefix = self._blinded.message[: blind_rsa.PREFIX_BYTES]
        credential = Credential(self._key.public_key().public_bytes_raw(), prefix, signature)
        return Identity(self._season_key.season, credential, self._key.private_bytes_raw())

    def to_bytes(self) -> bytes:
        """A device stores this before it sends the request, since the PPA will sign no other."""
        blinded, secret = self._blinded, self._key.private_bytes_raw()
        return encode(
            (self._season_key, self.request, secret, blinded.message, f"{blinded.inverse:x}", blinded.salt_bytes)
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> "Applicant":
        self = cls.__new__(cls)
        self._season_key, self.request, secret, message, inverse, salt_bytes = decode(
            data, tuple[SeasonKey, Enrolment, bytes, bytes, str, int]
        )
        self._key = Ed25519PrivateKey.from_private_bytes(secret)
        self._blinded = blind_rsa.Blinded(self.request.blinded, message, int(inverse, 16), salt_bytes)
        return self
