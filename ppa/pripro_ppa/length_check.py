"""The PPA's half of the length check."""

from pripro_common.crypto import masking
from pripro_common.errors import PeerError
from pripro_common.homomorphic.comparison import KeyHolder
from pripro_common.length_check import distance, projection, triples
from pripro_common.messages import Hidden, Round


class Check:
    """One batch. Each step is taken once and in order, so that one bit is opened for each upload."""

    def __init__(
        self, round: Round, seeds: dict[bytes, bytes], challenge: bytes, failure: float, key: KeyHolder
    ) -> None:
        self._pseudonyms, self._challenge, self._key = list(seeds), challenge, key
        columns = triples.columns(round)
        self._threshold = projection.threshold(columns, failure)
        # The RSP holds the upload less the mask, so its share less this one is the upload.
        self._points = projection.points([-masking.mask(seed, round) for seed in seeds.values()], challenge, columns)
        self._hand = triples.ppa_hand(list(seeds.values()), round)
        self._steps = ["compare", "verdicts"]

    def hidden_points(self) -> bytes:
        return distance.hide(self._points, self._hand)

    def compare(self, hidden: Hidden) -> bytes:
        self._take("compare")
        share, self._fair = distance.ppa_share(self._points, self._hand, hidden, self._challenge)
        return self._key.encrypt(share, self._threshold)

    def verdicts(self, blinded: bytes) -> list[bytes]:
        self._take("verdicts")
        passed = self._fair & self._key.passed(blinded, len(self._pseudonyms), self._threshold)
        return [pseudonym for pseudonym, short in zip(self._pseudonyms, passed, strict=True) if short]

    def _take(self, step: str) -> None:
        if self._steps[:1] != [step]:
            raise PeerError("the length check's steps are out of order")
        del self._steps[0]
