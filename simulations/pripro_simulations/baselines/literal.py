"""The PRIPRO paper's Algorithm 1 as written (section 3.4), on phe. A research baseline with no privacy.

The RSP holds everyone's vector in plaintext. The requester sees their correlation with each other person, and by
encrypting a single 1 in place of those correlations can read that person's whole row.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import phe

from pripro_common.arrays import Integers
from pripro_common.errors import InputError

KEY_BITS = 2048
NOTICE = "no privacy: the RSP holds plaintext, and the requester sees each correlation and can read other people's rows"


@dataclass(frozen=True)
class Answer:
    """All that the requester sees. The grade of column j is n[j] / m."""

    correlations: list[int]
    """With each of the other people, in their order."""
    m: int
    """Σ correlation."""
    n: list[int]
    """Σ correlation · vector."""
    notice: str = NOTICE


class Provider:
    """The RSP, with the vectors of everyone but the requester, shape (people, length)."""

    def __init__(self, vectors: Integers) -> None:
        if vectors.ndim != 2 or not vectors.size:
            raise InputError("the literal algorithm needs the vector of at least one other person")
        self._vectors = vectors

    def correlations(self, taste: Integers) -> list[int]:
        """Equation 5. The paper seals these for the requester in transit, which is left out here."""
        if taste.ndim != 1 or not 1 <= len(taste) <= self._vectors.shape[1]:
            raise InputError(f"a taste is 1 to {self._vectors.shape[1]} numbers, not an array of shape {taste.shape}")
        return list((self._vectors[:, : len(taste)] @ taste).tolist())

    def sums(self, encrypted: list[phe.EncryptedNumber]) -> tuple[phe.EncryptedNumber, list[phe.EncryptedNumber]]:
        """Equations 6 to 9: M by PaillierMul, and N by PaillierExp and PaillierMul."""
        n = [
            sum(correlation * value for correlation, value in zip(encrypted, column, strict=True))
            for column in self._vectors.T.tolist()
        ]
        return sum(encrypted), n


class Requester:
    """A device with a Paillier key of its own."""

    def __init__(self) -> None:
        self._public_key, self._key = phe.generate_paillier_keypair(n_length=KEY_BITS)

    def ask(self, provider: Provider, taste: Integers) -> Answer:
        return self.submit(provider, provider.correlations(taste))

    def submit(self, provider: Provider, correlations: Sequence[int]) -> Answer:
        """M and N for any `correlations`: the RSP cannot tell whether they are the ones that it sent."""
        m, n = provider.sums([self._public_key.encrypt(correlation) for correlation in correlations])
        return Answer(list(correlations), self._key.decrypt(m), [self._key.decrypt(total) for total in n])
