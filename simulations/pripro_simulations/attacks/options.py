"""What a researcher may ask of an attack, beside the options of its simulation."""

from dataclasses import dataclass

from pripro_common.errors import InputError
from pripro_common.tasks.contract import MAX_ROUNDS
from pripro_simulations.defences.protection import RULES
from pripro_simulations.options import check_range


@dataclass(frozen=True, kw_only=True)
class AttackOptions:
    name: str
    share: float = 0.2
    undefended: bool = False
    without: tuple[str, ...] = ()
    defence: str | None = None
    targets: tuple[str, ...] = ()
    slots: int | None = None
    period: int = 2
    method: str | None = None
    length: float | None = None
    seeds: int = 1
    alone: bool = False

    def __post_init__(self) -> None:
        check_range("share", self.share, 0, 1)
        check_range("slots", self.slots, 1, MAX_ROUNDS)
        check_range("period", self.period, 2, MAX_ROUNDS)
        check_range("length", self.length, 0, 2**16)
        check_range("seeds", self.seeds, 1, 100)
        if unknown := [rule for rule in self.without if rule not in RULES]:
            raise InputError(f"--without: no rule is named {unknown[0]}; there are {', '.join(RULES)}")
