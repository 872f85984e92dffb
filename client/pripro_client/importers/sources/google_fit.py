"""Google Fit's day files of quarter hours. The date is in the name, and the headers are in the account's language."""

import re
from collections.abc import Iterator

from pripro_client.importers import NeedsColumnError
from pripro_client.importers.files import File
from pripro_client.importers.samples import Reading, Sample, count, instant
from pripro_common.errors import InputError

NAME = "Google Fit"
_STEPS = "step count", "schrittzahl"
_CLOCK = re.compile(r"\d\d:\d\d:\d\d(\.\d+)?(z|[+-]\d\d:\d\d)")


def wants(file: File) -> bool:
    cells = file.header(1)
    return len(cells) > 1 and all(map(_CLOCK.fullmatch, cells[:2]))


def read(files: list[File], reading: Reading) -> Iterator[Sample]:
    names = {*_STEPS, (reading.column or _STEPS[0]).strip().lower()}
    headers = dict.fromkeys(name for file in files for name in file.header()[2:])
    if names.isdisjoint(headers):
        listed = ", ".join(repr(name[:40]) for name in list(headers)[:40])
        raise NeedsColumnError(
            f"no column of this Google Fit export is known to be steps; give --column, one of {listed}"
        )
    for file in files:
        if not (day := re.search(r"\d{4}-\d\d-\d\d", file.name)):
            raise InputError(f"{file.path} has no date in its name; name it after its day, such as 2024-03-05.csv")
        # A folder may hold a day twice, from two downloads, and the earlier one may be partial.
        source = reading.source(file.path.replace(day[0], ""))
        for name in sorted(names.intersection(file.header()))[:1]:
            for clock, steps in file.rows(file.header()[0], name):
                if steps:
                    start, offset = instant(f"{day[0]}T{clock.replace('Z', '+00:00')}")
                    yield start, start, count(steps), offset, source
