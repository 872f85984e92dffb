"""Collects one round's uploads. A bad one is dropped alone."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from pripro_common.arrays import Words
from pripro_common.crypto import blind_rsa, masking, sealing, signing
from pripro_common.errors import PeerError
from pripro_common.length_check import triples
from pripro_common.messages import Credential, Round, SeasonKey, Signed, Upload, decode
from pripro_common.study import MAX_COHORT

OVERHEAD_BYTES = 2048
"""More than an upload holds beside its masked vector."""


class Credentials:
    """Checks a season's credentials, each once."""

    def __init__(self, season_key: SeasonKey) -> None:
        self._key = season_key.public_key
        self._valid: set[Credential] = set()

    def check(self, credential: Credential) -> None:
        if credential not in self._valid:
            blind_rsa.verify(self._key, credential.prefix + credential.pseudonym, credential.signature)
            self._valid.add(credential)


class Inbox:
    def __init__(self, round: Round, credentials: Credentials) -> None:
        self.round = round
        self.masked: dict[bytes, Words] = {}
        self.sealed_seeds: dict[bytes, bytes] = {}
        self.triples: dict[bytes, bytes] = {}
        self.dropped: Counter[str] = Counter()
        self._credentials = credentials

    def receive(self, data: bytes) -> None:
        try:
            upload = self.checked(data)
        except PeerError as cause:
            self.dropped[str(cause)] += 1
        else:
            self.masked[upload.credential.pseudonym] = np.frombuffer(upload.masked, "<u4")
            self.sealed_seeds[upload.credential.pseudonym] = upload.sealed_seed
            self.triples[upload.credential.pseudonym] = upload.triples

    def keep(self, pseudonyms: Iterable[bytes], otherwise: str) -> None:
        for pseudonym in self.masked.keys() - set(pseudonyms):
            del self.masked[pseudonym], self.sealed_seeds[pseudonym], self.triples[pseudonym]
            self.dropped[otherwise] += 1

    def checked(self, data: bytes) -> Upload:
        """Raises PeerError if `receive` would drop it."""
        if len(data) > 4 * self.round.length + OVERHEAD_BYTES:
            raise PeerError("the upload has the wrong size")
        signed = decode(data, Signed)
        upload = decode(signed.body, Upload)
        if upload.round != self.round:
            raise PeerError("the upload is for another round")
        sizes = len(upload.masked), len(upload.sealed_seed), len(upload.triples)
        if sizes != (4 * self.round.length, sealing.SEALED_BYTES, triples.DEALT_BYTES):
            raise PeerError("the upload has the wrong size")
        masked = np.frombuffer(upload.masked, "<u4")
        if self.round.taste and np.abs(masking.signed(masked)).max() > masking.MAX_TABLE_SHARE:
            raise PeerError("a masked value is out of range")
        self._credentials.check(upload.credential)
        signing.verify(signed, Upload, upload.credential.pseudonym)
        if upload.credential.pseudonym in self.masked:
            raise PeerError("the pseudonym has already uploaded")
        if len(self.masked) == MAX_COHORT:
            raise PeerError("the round is full")
        return upload
