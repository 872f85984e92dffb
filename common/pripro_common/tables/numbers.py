"""Numbers, with a decimal point or a decimal comma, and with or without thousands separators."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pripro_common.tables.column import Column

_SPACERS = " '’\u00a0\u202f\u2009"
_STYLES = [
    (
        re.compile(rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{groupers}]\d{{3}})+)([{mark}]\d*)?(e[+-]?\d+)?"),
        str.maketrans(mark, ".", groupers),
    )
    for mark, groupers in ((".", "," + _SPACERS), (",", "." + _SPACERS))
]


def numbers(column: Column, low: float, high: float, *, whole: bool = False) -> NDArray[np.float64]:
    """Each row's number, from `low` to `high`, or NaN where it is unknown."""
    allowed = f"but must be a {'whole ' if whole else ''}number from {low:g} to {high:g}"

    def both_readings(text: str) -> list[float]:
        readings = [float(text.translate(plain)) if form.fullmatch(text) else math.nan for form, plain in _STYLES]
        if all(map(math.isnan, readings)):
            raise ValueError(allowed)
        return readings

    def fractional(values: NDArray[np.float64]) -> NDArray[np.bool_]:
        return values > np.floor(values)

    def outside(values: NDArray[np.float64]) -> NDArray[np.bool_]:
        return (values < low) | (values > high)

    readings = np.array(column.parse_texts(both_readings, [math.nan, math.nan])).reshape(-1, 2).T
    # In a comma-separated file, "2,000" that is over the limit is an error, and not a way to write 2.
    absurd = fractional if whole else np.isnan if column.separator == "," else outside
    values = _choose_reading(column, readings, absurd)
    if (wrong := outside(values) | (whole & fractional(values))).any():
        raise column.text_error(np.argmax(wrong), allowed)
    return values[column.codes]


def _choose_reading(
    column: Column, readings: NDArray[np.float64], absurd: Callable[[NDArray[np.float64]], NDArray[np.bool_]]
) -> NDArray[np.float64]:
    """One value for each text, from its readings with a decimal point and with a decimal comma: (2, texts).

    Only a text like 1,234 or 1.234 has two values. It follows the decimal mark of the column's other cells, or else
    takes the reading that is not absurd, or else the decimal point if the file is comma-separated.
    """
    misfits = np.isnan(readings)
    either: NDArray[np.float64] = np.where(misfits, readings[::-1], readings)
    unclear = ~misfits.any(axis=0) & (either[0] != either[1])
    shown: Any = (misfits[::-1] & ~misfits).any(axis=1)
    sensible: Any = ~absurd(either[:, unclear]).any(axis=1)
    for point, comma in shown, sensible, (column.separator == "," or not unclear.any(), False):
        if point != comma:
            return np.asarray(either[int(comma)])
    code = np.argmax(unclear)
    raise column.text_error(
        code, f"which may be {either[0, code]:g} or {either[1, code]:g}; write it with no thousands separator"
    )


def or_none(values: NDArray[np.float64], kind: type = float) -> NDArray[np.object_]:
    """Python numbers, with None for NaN."""
    return np.array([None if math.isnan(value) else kind(value) for value in values.tolist()], object)
