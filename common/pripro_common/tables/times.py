"""Dates and times of day, in their common spellings. A time is the wall-clock time as written."""

import calendar
import contextlib
import functools
import re
from datetime import date, datetime

import numpy as np
from numpy.typing import NDArray

from pripro_common.tables.column import Column

_CLOCK = (
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?)?\s*(?:(?P<half>[ap])\.?m\.?)?"
    r"\s*(?:z|(?:utc|gmt)?(?:[+-]\d\d(?::?\d\d)?)?)"
)
_TIMESTAMP = re.compile(rf"(?P<date>.{{6,40}}?)(?:(?:t|,?\s+(?:at )?)(?=\d\d?(?::|\s*[ap]\.?m)|(?<=t)\d\d$){_CLOCK})?")
_WEEKDAYS = {
    name.lower()[:length]: number for number, name in enumerate(calendar.day_name) for length in (2, 3, 4, 5, None)
}
_PLAIN_FORMS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d")
_ORDERS = {"day first": ("%d %m %Y", "%d %m %y"), "month first": ("%m %d %Y", "%m %d %y"), "year first": ("%y %m %d",)}
_NOT_A_TIME = "but must be a date and time, such as 2024-03-05T08:00"


def timestamps(column: Column) -> NDArray[np.datetime64]:
    """Each row's time, to the second."""
    parsed = _dates_and_seconds(column)
    for code, (day, _) in enumerate(parsed):
        if day is None:
            raise column.text_error(code, _NOT_A_TIME)
    # Some programs leave out the time at midnight, but a column with no times at all holds whole days.
    if parsed and all(seconds is None for _, seconds in parsed):
        raise column.text_error(0, _NOT_A_TIME)
    days = np.array([day for day, _ in parsed], "datetime64[D]")
    times: NDArray[np.datetime64] = days + np.array([seconds or 0 for _, seconds in parsed], "timedelta64[s]")
    return times[column.codes]


def dates(column: Column) -> NDArray[np.object_]:
    """Each row's date, without any time that follows it; or None."""
    return column.by_row([day for day, _ in _dates_and_seconds(column, "but must be a date, such as 2024-03-05")])


def _dates_and_seconds(column: Column, otherwise: str = _NOT_A_TIME) -> list[tuple[date | None, int | None]]:
    """For each text. The whole column decides whether 03/04 is in March or in April."""
    dates_of = functools.cache(_dates_by_order)
    orders = set(_ORDERS)

    def parse(text: str) -> tuple[dict[str, date], int | None]:
        match = _TIMESTAMP.fullmatch(text)
        if not match or not (dates := dates_of(match["date"])):
            raise ValueError(otherwise)
        orders.intersection_update(dates)
        if not orders:
            raise ValueError("whose day and month are not in the order of the rows above")
        return dates, _seconds(match) if match["hour"] else None

    parsed: list[tuple[dict[str, date], int | None]] = column.parse_texts(parse, ({}, None))
    for code, (dates, _) in enumerate(parsed):
        if len({dates.get(order) for order in orders}) > 1:
            raise column.text_error(code, "and no row shows which is the day and which the month; write 2024-03-05")
    return [(dates.get(min(orders)), seconds) for dates, seconds in parsed]


def hours(column: Column) -> NDArray[np.object_]:
    """Each row's hour of the day, from 19, 19:30 or 7 PM; or None."""
    return column.by_row(column.parse_texts(lambda text: time_of_day(text) // 3600, None))


def time_of_day(text: str) -> int:
    """In seconds, from a text in lower case."""
    if not (match := re.fullmatch(rf"{_CLOCK}(?:[.,]0+)?", text)):
        raise ValueError("but must be an hour from 0 to 23")
    return _seconds(match)


def weekdays(column: Column) -> NDArray[np.object_]:
    """Each row's weekday, with Monday as 0; or None."""
    return column.choices(_WEEKDAYS, "a name such as Monday or Mon (programs number the days differently)")


def _seconds(clock: re.Match[str]) -> int:
    hour, minute = int(clock["hour"]), int(clock["minute"] or 0)
    second = float((clock["second"] or "0").replace(",", "."))
    if hour > (12 if clock["half"] else 23) or minute > 59 or second >= 60:
        raise ValueError("but a day runs from 0:00 to 23:59")
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    return 3600 * hour + 60 * minute + int(second)


def _dates_by_order(text: str) -> dict[str, date]:
    """The date that the text means in each order of day, month and year that fits it."""
    with contextlib.suppress(ValueError):
        return dict.fromkeys(_ORDERS, date.fromisoformat(text))
    words = re.split(r"(?:(?<=\d)(?:st|nd|rd|th))?[\s,./-]+", text.replace("sept ", "sep "))
    spaced = " ".join(word for word in words if word and word not in _WEEKDAYS)
    # Where dates have dots the day comes first, and a two-digit year leads only with dashes.
    possible = ["day first"] if "." in text else list(_ORDERS) if "-" in text else ["day first", "month first"]
    dates = {}
    for order, forms in _ORDERS.items():
        for form in _PLAIN_FORMS + (forms if order in possible else ()):
            with contextlib.suppress(ValueError):
                dates[order] = datetime.strptime(spaced, form).date()
                break
    return dates
