"""How a curious PPA would match pseudonyms to invitations: by any trace of an enrolment in an upload, else by order."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import gmpy2
import numpy as np

from pripro_common.arrays import Floats
from pripro_common.messages import Credential

_PIECE_BYTES = 16
_IMPLAUSIBLE_BITS = 64


class Enrolled(NamedTuple):
    """What the PPA saw of one invitation."""

    token: bytes
    blinded: bytes
    blind_signature: bytes


class Uploaded(NamedTuple):
    credential: Credential
    content: bytes


def match(enrolled: Sequence[Enrolled], uploaded: Sequence[Uploaded], modulus: int) -> list[int]:
    """For each upload, the place of its likeliest enrolment. Both come in the order in which they were sent."""
    from scipy.optimize import linear_sum_assignment

    traces = _shared_bytes(enrolled, uploaded) + _poor_blinding(enrolled, uploaded, modulus)
    apart = np.subtract.outer(np.linspace(0, 1, len(uploaded)), np.linspace(0, 1, len(enrolled))) ** 2
    # One trace outweighs all that order can say.
    return list(linear_sum_assignment(apart - len(enrolled) * traces)[1].tolist())


def _shared_bytes(enrolled: Sequence[Enrolled], uploaded: Sequence[Uploaded]) -> Floats:
    """Finds a login token or a plain signature, wherever in an upload it is."""
    pieces = {
        part[at : at + _PIECE_BYTES]: column
        for column, enrolment in enumerate(enrolled)
        for part in enrolment
        for at in range(0, len(part), _PIECE_BYTES)
    }
    found = np.zeros((len(uploaded), len(enrolled)))
    for row, (_, content) in enumerate(uploaded):
        windows = {content[at : at + _PIECE_BYTES] for at in range(len(content))}
        found[row, [pieces[piece] for piece in windows & pieces.keys()]] = 1
    return found


def _poor_blinding(enrolled: Sequence[Enrolled], uploaded: Sequence[Uploaded], modulus: int) -> Floats:
    """Each pairing implies a blinding factor. One that is short, or that two pairings share, is no accident."""
    blind = [gmpy2.mpz(int.from_bytes(each.blind_signature)) for each in enrolled]
    inverses = [gmpy2.invert(int.from_bytes(each.credential.signature), modulus) for each in uploaded]
    short, n = modulus >> _IMPLAUSIBLE_BITS, gmpy2.mpz(modulus)
    factors = (signature * inverse % n for inverse in inverses for signature in blind)
    marks = [None if factor < short else hash(factor) for factor in factors]
    seen = Counter(marks)
    return np.array([mark is None or seen[mark] > 1 for mark in marks], float).reshape(len(uploaded), len(enrolled))
