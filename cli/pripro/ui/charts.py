"""The geometry of a bar chart, in percent, so that it stretches to any width while its text keeps its size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

_TOP, _BASE = 9, 87
_TICK_LETTERS = 36


class Bar(NamedTuple):
    label: str
    """In full, for the table that goes with the chart."""
    tick: str
    steps: float | None
    planned: float = 0
    mark: float = 0


@dataclass(frozen=True)
class Chart:
    bars: Sequence[Bar]

    @cached_property
    def top(self) -> float:
        """A round number that halves neatly."""
        most = max([100, *(max((bar.steps or 0) + bar.planned, bar.mark) for bar in self.bars)])
        unit = 10 ** math.floor(math.log10(most))
        return next(float(unit * each) for each in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if unit * each >= most)

    def x(self, slots: float) -> str:
        return f"{100 * slots / len(self.bars):.2f}%"

    def y(self, steps: float) -> str:
        return f"{_BASE - (_BASE - _TOP) * steps / self.top:.2f}%"

    def height(self, steps: float) -> str:
        return f"{(_BASE - _TOP) * steps / self.top:.2f}%"

    def has_tick(self, index: int) -> bool:
        every = math.ceil(sum(len(bar.tick) + 2 for bar in self.bars) / _TICK_LETTERS)
        return index % every == every // 2
