"""Where each number of the table sits among a CKKS ciphertext's slots, so that no rotation is ever needed.

The slots form a box of (lanes, rows, columns). The table is cut into tiles of (rows, columns), and each lane adds up
its own people's part of a tile. A lane takes two people at a time, as (x + ix')(p - ip') has the real part xp + x'p'.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from pripro_common.arrays import Floats

SLOTS = 4096
MAX_TILES = 512
"""The RSP keeps 400 kB for each. Only a table too large for this many in a single lane has more."""

# Rough costs to both servers, in multiplications: sending one ciphertext of masks, and blinding and opening one tile.
SEND_COST, OPEN_COST = 11, 18

Slots = NDArray[np.complex128]


@dataclass(frozen=True)
class Layout:
    taste: int
    length: int
    lanes: int
    rows: int
    columns: int

    @property
    def batch_size(self) -> int:
        return 2 * self.lanes

    @property
    def down(self) -> int:
        return -(-self.taste // self.rows)

    @property
    def across(self) -> int:
        return -(-self.length // self.columns)

    @property
    def tiles(self) -> int:
        return self.down * self.across

    def cost(self, people: int) -> int:
        batches = -(-people // self.batch_size)
        return batches * (SEND_COST * (self.down + self.across) + self.tiles) + OPEN_COST * self.tiles

    def factors(self, tastes: Floats, vectors: Floats) -> Iterator[Slots]:
        """One batch as `down` left factors, then `across` right factors. Each left times each right gives a tile."""
        left = np.split(self._in_pairs(tastes, self.down * self.rows)[:, :, None], self.down, axis=1)
        right = np.split(self._in_pairs(vectors, self.across * self.columns).conj()[:, None], self.across, axis=2)
        for factor in left + right:
            slots = np.zeros(SLOTS, np.complex128)
            self.box(slots)[:] = factor
            yield slots

    def box(self, slots: Slots) -> Slots:
        """A view of the slots in use, shape (lanes, rows, columns)."""
        return slots[: self.lanes * self.rows * self.columns].reshape(self.lanes, self.rows, self.columns)

    def cut(self, table: Floats) -> Iterator[Floats]:
        """Views of the tiles, row by row. Those at the table's edges may be smaller."""
        for top, left in product(range(0, self.taste, self.rows), range(0, self.length, self.columns)):
            yield table[top : top + self.rows, left : left + self.columns]

    def lanes_of(self, tile: Floats, slots: Slots) -> Floats:
        """A view of the real numbers that add up to `tile` along their first axis."""
        return self.box(slots).real[:, : tile.shape[0], : tile.shape[1]]

    def _in_pairs(self, values: Floats, width: int) -> Slots:
        padded = np.zeros((self.batch_size, width))
        padded[: len(values), : values.shape[1]] = values
        return np.asarray(padded[0::2] + 1j * padded[1::2], np.complex128)


def cheapest_layout(people: int, taste: int, length: int) -> Layout:
    """More lanes mean fewer batches but more tiles. The arithmetic is in integers, so both servers choose alike."""
    layouts = (
        Layout(taste, length, min(SLOTS // (rows * columns), -(-people // 2)), rows, columns)
        for rows, columns in product(_even_parts(taste), _even_parts(length))
        if rows * columns <= SLOTS
    )
    return min(layouts, key=lambda layout: (max(layout.tiles, MAX_TILES), layout.cost(people), layout.lanes))


def _even_parts(total: int) -> list[int]:
    return sorted({-(-total // parts) for parts in range(1, total + 1)})
