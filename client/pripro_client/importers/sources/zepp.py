"""Zepp, Zepp Life and Mi Fit: the minutes that have steps, in local time."""

import re
from collections.abc import Iterator

from pripro_client.importers.files import File
from pripro_client.importers.samples import LOCAL, Reading, Sample, count, midnight, seconds_of_day

NAME = "Zepp"


def wants(file: File) -> bool:
    """A typed table may look the same. Renamed, or saved again by a spreadsheet, it is read as one."""
    shaped = file.header() == ["date", "time", "steps"] and re.fullmatch(r"\d{4}-\d\d-\d\d|", file.header(1)[0])
    return bool(shaped) and "activity_minute" in file.path.lower()


def read(files: list[File], reading: Reading) -> Iterator[Sample]:
    source = reading.source()
    for file in files:
        for day, clock, steps in file.rows("date", "time", "steps"):
            start = midnight(day) + seconds_of_day(clock)
            yield start, start, count(steps), LOCAL, source
