"""The PPA's lasting keys. Every invitation names their public halves."""

from dataclasses import dataclass, field

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey


@dataclass(frozen=True, repr=False)
class Keys:
    signing: Ed25519PrivateKey = field(default_factory=Ed25519PrivateKey.generate)
    sealing: X25519PrivateKey = field(default_factory=X25519PrivateKey.generate)

    def to_bytes(self) -> bytes:
        return self.signing.private_bytes_raw() + self.sealing.private_bytes_raw()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Keys":
        return cls(Ed25519PrivateKey.from_private_bytes(data[:32]), X25519PrivateKey.from_private_bytes(data[32:]))
