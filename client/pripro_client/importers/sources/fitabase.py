"""Fitabase's hourly and minute files, in local time. A merged file holds many people."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pripro_client.importers import NeedsPersonError
from pripro_client.importers.files import File
from pripro_client.importers.samples import LOCAL, Reading, Sample, count, midnight, seconds_of_day

NAME = "Fitabase"
_THOUSANDS = re.compile(r"[.,\s](?=\d{3}\b)")
_LAYOUTS = [
    ("activityhour", "steptotal"),
    ("activityminute", "steps"),
    ("activityhour", *(f"steps{minute:02}" for minute in range(60))),
]


def wants(file: File) -> bool:
    return _layout(file) is not None


def read(files: list[File], reading: Reading) -> Iterator[Sample]:
    people: set[str] = set()
    for person, file, start, steps in rows(files):
        people.add(person)
        if reading.person in (None, person) or not person:
            yield start, start, steps, LOCAL, reading.source(file)
    if people - {""} and (reading.person not in people if reading.person else len(people) > 1):
        ids = ", ".join(repr(each[:20]) for each in sorted(people)[:40])
        raise NeedsPersonError(
            f"the steps in this file have {len(people):,} Ids, and a device has one owner;"
            f" give --person with one of {ids}{' and more' * (len(people) > 40)}"
        )


def rows(files: list[File]) -> Iterator[tuple[str, File, float, float]]:
    """The person, the file, the time and the steps. Layouts and downloads repeat each other, so a file is a source."""
    for file in files:
        if (layout := _layout(file)) is not None:
            for person, stamp, *cells in file.rows("id", *_LAYOUTS[layout]):
                day, _, clock = stamp.partition(" ")
                start = midnight(day, _form(day)) + seconds_of_day(clock or "0")
                for minute, cell in enumerate(cells):
                    yield (
                        person,
                        file,
                        start + 60 * minute,
                        count(cell if cell.isdigit() else _THOUSANDS.sub("", cell)),
                    )


def _layout(file: File) -> int | None:
    header = set(file.header())
    return next((number for number, names in enumerate(_LAYOUTS) if header.issuperset(names)), None)


@lru_cache(2**14)
def _form(day: str) -> str:
    """A spreadsheet may have saved it again."""
    return "%Y-%m-%d" if "-" in day else "%m/%d/%y" if re.search(r"/\d\d$", day) else "%m/%d/%Y"
