"""Ed25519 signatures on messages."""

import hashlib

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec import Struct

from pripro_common.errors import PeerError
from pripro_common.messages import Signed, encode


def sign(message: Struct, key: Ed25519PrivateKey) -> Signed:
    body = encode(message)
    return Signed(body, key.sign(_summary(type(message), body)))


def verify(signed: Signed, kind: type[Struct], key: bytes) -> None:
    try:
        Ed25519PublicKey.from_public_bytes(key).verify(signed.signature, _summary(kind, signed.body))
    except (InvalidSignature, ValueError):
        raise PeerError("the signature is wrong") from None


def _summary(kind: type[Struct], body: bytes) -> bytes:
    # Naming the kind stops one message from passing as another. Ed25519 would hash a long body twice.
    return f"pripro {kind.__name__} 1".encode() + hashlib.sha256(body).digest()
