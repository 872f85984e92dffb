"""What a researcher's own defence may do."""

from abc import ABC, abstractmethod
from typing import ClassVar

from pripro_common.arrays import Floats
from pripro_common.messages import Round
from pripro_common.tasks.contract import Release


class Defence:
    """A rule on top of PriPro's own. Like them, it sees only verdicts, attendance and noisy releases."""

    name: ClassVar[str]

    def weigh(self, round: Round, weights: dict[bytes, int]) -> dict[bytes, int]:
        """Changes the weights by pseudonym, from 0 to 16. In a sum, any weight but 0 counts whole."""
        return weights

    def holds_back(self, round: Round, release: Release) -> bool:
        return False


class Rival(ABC):
    """A way to combine uploads that needs them in the clear, and so has no privacy."""

    name: ClassVar[str]

    @abstractmethod
    def combine(self, uploads: Floats, liars: int) -> Floats:
        """One row from (devices, numbers). It is told how many liars there are, which favours it."""
