"""RSA blind signatures: RSABSSA-SHA384-PSS-Randomized of RFC 9474.

`cryptography` makes the keys and verifies. It exposes neither the PSS encoding nor raw RSA, so those are here.
"""

import hashlib
import os
import secrets
from dataclasses import dataclass, field

import gmpy2
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from pripro_common.errors import PeerError

KEY_BITS = 2048
PREFIX_BYTES = 32
_HASH_BYTES = 48


@dataclass(frozen=True, slots=True)
class Blinded:
    """`request` goes to the signer. The rest stays with whoever asked."""

    request: bytes
    message: bytes = field(repr=False)
    inverse: int = field(repr=False)
    salt_bytes: int


def new_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, KEY_BITS)


def prepare(message: bytes) -> bytes:
    """A random prefix keeps the message hidden even from a signer with a malformed key."""
    return os.urandom(PREFIX_BYTES) + message


def blind(key: rsa.RSAPublicKey, prepared: bytes) -> Blinded:
    return _blind(key, prepared, os.urandom(_HASH_BYTES), _random_unit(key.public_numbers().n))


def blind_sign(key: rsa.RSAPrivateKey, request: bytes) -> bytes:
    secret = key.private_numbers()
    n, e = secret.public_numbers.n, secret.public_numbers.e
    value = int.from_bytes(request)
    if len(request) != _size(n) or value >= n:
        raise PeerError("the blinded message does not fit the key")
    # The requester chooses the value, so it is blinded once more against timing attacks.
    factor = _random_unit(n)
    hidden = value * gmpy2.powmod(factor, e, n) % n
    by_p, by_q = gmpy2.powmod_sec(hidden, secret.dmp1, secret.p), gmpy2.powmod_sec(hidden, secret.dmq1, secret.q)
    signature = (by_q + secret.q * (secret.iqmp * (by_p - by_q) % secret.p)) * gmpy2.invert(factor, n) % n
    if gmpy2.powmod(signature, e, n) != value:  # A faulty signature would reveal the key.
        raise ArithmeticError("signing failed")
    return int(signature).to_bytes(_size(n))


def finalize(key: rsa.RSAPublicKey, blinded: Blinded, blind_signature: bytes) -> bytes:
    n = key.public_numbers().n
    if len(blind_signature) != _size(n):
        raise PeerError("the blind signature does not fit the key")
    signature = (int.from_bytes(blind_signature) * blinded.inverse % n).to_bytes(_size(n))
    verify(key, blinded.message, signature, blinded.salt_bytes)
    return signature


def verify(key: rsa.RSAPublicKey, prepared: bytes, signature: bytes, salt_bytes: int = _HASH_BYTES) -> None:
    try:
        key.verify(signature, prepared, padding.PSS(padding.MGF1(hashes.SHA384()), salt_bytes), hashes.SHA384())
    except InvalidSignature:
        raise PeerError("the credential is not signed by this season's key") from None


def _blind(key: rsa.RSAPublicKey, prepared: bytes, salt: bytes, factor: int) -> Blinded:
    n, e = key.public_numbers().n, key.public_numbers().e
    encoded = int.from_bytes(_pss_encode(prepared, n.bit_length() - 1, salt))
    if gmpy2.gcd(encoded, n) != 1 or gmpy2.gcd(factor, n) != 1:
        raise PeerError("the season's key is malformed")
    request = int(encoded * gmpy2.powmod(factor, e, n) % n).to_bytes(_size(n))
    return Blinded(request, prepared, int(gmpy2.invert(factor, n)), len(salt))


def _pss_encode(message: bytes, bits: int, salt: bytes) -> bytes:
    """EMSA-PSS-ENCODE of RFC 8017, section 9.1.1."""
    length = (bits + 7) // 8 - _HASH_BYTES - 1
    digest = hashlib.sha384(bytes(8) + hashlib.sha384(message).digest() + salt).digest()
    blocks = (hashlib.sha384(digest + counter.to_bytes(4)).digest() for counter in range(length // _HASH_BYTES + 1))
    masked = int.from_bytes(b"\x01" + salt) ^ int.from_bytes(b"".join(blocks)[:length])
    return (masked % (1 << (bits - 8 * (_HASH_BYTES + 1)))).to_bytes(length) + digest + b"\xbc"


def _random_unit(n: int) -> int:
    return 1 + secrets.randbelow(n - 1)


def _size(n: int) -> int:
    return (n.bit_length() + 7) // 8
