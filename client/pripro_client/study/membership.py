"""The study that the owner agreed to, and on what terms."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from pripro_client.ledger import LedgerFile
from pripro_common.cards import InvitationCard
from pripro_common.errors import InputError
from pripro_common.messages import decode, encode
from pripro_common.study import Study

MOST_EPSILON, MOST_DELTA = 4.0, 1e-5
"""What a device allows unless its owner says otherwise."""

State = Literal["taking part", "paused", "left"]


def check_cap(most_epsilon: float) -> None:
    if not 0 < most_epsilon <= 100:
        raise InputError(f"--max-epsilon must be above 0 and at most 100, not {most_epsilon}")


class Membership(Struct, frozen=True):
    card: InvitationCard
    study: Study
    most_epsilon: float
    state: State = "taking part"

    def save(self, file: LedgerFile) -> None:
        file.keep("membership", encode(self))

    @classmethod
    def of(cls, file: LedgerFile) -> "Membership | None":
        stored = file.note("membership")
        return decode(stored, cls) if stored else None

    @classmethod
    def current(cls, file: LedgerFile) -> "Membership":
        if not (membership := cls.of(file)) or membership.state == "left":
            raise InputError("this device is in no study; see `pripro device join`")
        return membership

    def becoming(self, state: State, file: LedgerFile) -> None:
        replace(self, state=state).save(file)
