"""Numbers, with a decimal point or a decimal comma, and with or without thousands separators."""

import math
import re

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

    def both_readings(text: str) -> tuple[float, ...]:
        readings = tuple(float(text.translate(plain)) if form.fullmatch(text) else math.nan for form, plain in _STYLES)
        if all(map(math.isnan, readings)):
            raise ValueError(allowed)
        return readings

    def wrong(values: NDArray[np.float64]) -> NDArray[np.bool_]:
        return (values < low) | (values > high) | (whole & (values > np.floor(values)))

    point, comma = np.array(column.parse_texts(both_readings, (math.nan, math.nan))).reshape(-1, 2).T
    by_point, by_comma = np.where(np.isnan(point), comma, point), np.where(np.isnan(comma), point, comma)
    values = by_point
    # Only a cell like 1,234 or 1.234 has two readings. The rest of the column chooses between them.
    if (unclear := (by_point < by_comma) | (by_point > by_comma)).any():
        shows_point, shows_comma = (np.isnan(comma) > np.isnan(point)).any(), (np.isnan(point) > np.isnan(comma)).any()
        if shows_point == shows_comma:
            if whole:
                shows_point, shows_comma = (not (reading[unclear] % 1).any() for reading in (by_point, by_comma))
            elif column.separator != ",":
                shows_point, shows_comma = (not wrong(reading[unclear]).any() for reading in (by_point, by_comma))
        if shows_point == shows_comma and column.separator != ",":
            code = np.argmax(unclear)
            cause = f"which may be {by_point[code]:g} or {by_comma[code]:g}; write it without a thousands separator"
            raise column.text_error(code, cause + ", and not with three decimals")
        values = by_comma if shows_comma > shows_point else by_point
    if wrong(values).any():
        raise column.text_error(np.argmax(wrong(values)), allowed)
    return values[column.codes]


def or_none(values: NDArray[np.float64], kind: type = float) -> NDArray[np.object_]:
    """Python numbers, with None for NaN."""
    return np.array([None if math.isnan(value) else kind(value) for value in values.tolist()], object)
