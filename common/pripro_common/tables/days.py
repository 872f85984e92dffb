"""Days of hourly records from a table with one row an hour."""

import itertools
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from pripro_common.errors import InputError
from pripro_common.person import HOURS, Days
from pripro_common.tables.column import Column
from pripro_common.tables.numbers import numbers
from pripro_common.tables.times import timestamps

HOURLY_LIMITS = {"steps": 100_000, "wear_minutes": 60, "sedentary_minutes": 60, "calories": 10_000}
"""The most that one hour may hold, for each field of `Days`."""


def days_by_owner(table: Mapping[str, Column], owners: NDArray[np.int32], max_days: int) -> list[Days]:
    """The days of owner 0, 1, 2 and so on, given each row's owner. A day with nothing known is left out."""
    stamps = table["timestamp"]
    if not len(owners):
        return []
    times = timestamps(stamps)
    dates = times.astype("datetime64[D]")
    hour, seconds = np.divmod((times - dates).astype(np.int32), 3600)
    if seconds.any():
        raise stamps.text_error(stamps.codes[np.argmax(seconds > 0)], "but must be the start of an hour")

    owner_and_date = (owners.astype(np.int64) << 32) + dates.astype(np.int64)
    _, first_rows, day = np.unique(owner_and_date, return_index=True, return_inverse=True)
    if len(first_rows) > max_days:
        raise InputError(f"{stamps.path} holds {len(first_rows):,} days in all; the limit is {max_days:,}")
    slots = day * HOURS + hour
    records = {name: _place_in_hours(table[name], stamps, slots, len(first_rows)) for name in HOURLY_LIMITS}

    everyone = Days(dates[first_rows], **records)
    known = ~np.all([np.isnan(values).all(axis=1) for values in records.values()], axis=0)
    bounds = np.searchsorted(owners[first_rows], np.arange(owners.max() + 2))
    return [everyone[start:end][known[start:end]] for start, end in itertools.pairwise(bounds)]


def _place_in_hours(column: Column, stamps: Column, slots: NDArray[np.int64], days: int) -> NDArray[np.float32]:
    """(days, 24). An hour may come twice if it has only one value."""
    values = numbers(column, 0, HOURLY_LIMITS[column.name], whole=column.name == "steps").astype(np.float32)
    known = ~np.isnan(values)
    grid = np.full(days * HOURS, np.nan, np.float32)
    grid[slots[known]] = values[known]
    if (clashes := known & (grid[slots] != values)).any():
        rows = np.flatnonzero(known & (slots == slots[np.argmax(clashes)]))
        first, other = rows[0], rows[np.argmax(values[rows] != values[rows[0]])]
        raise column.error(
            other,
            f"the hour {stamps.texts[stamps.codes[other]]} is repeated with two values of {column.name}: "
            f"{values[other]:g} here and {values[first]:g} in row {column.lines[first]}",
        )
    return grid.reshape(days, HOURS)
