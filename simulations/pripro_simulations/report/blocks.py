"""What a report is made of. Plain strings are paragraphs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str | float]]


@dataclass(frozen=True)
class Tiles:
    """A few headline figures, by their names."""

    figures: dict[str, str]


@dataclass(frozen=True)
class Plot:
    """It is drawn only if a report is written."""

    caption: str
    draw: Callable[["Figure"], object]
    wide: bool = False
    height: float = 3.2


Block = str | Table | Tiles | Plot


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
