"""Gadgetbridge's SQLite database, which has a table for each family of devices. Its times are in UTC."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from pripro_client.importers.files import File, tables
from pripro_client.importers.samples import IN_ZONE, Reading, Sample, count

NAME = "Gadgetbridge"
_SUFFIX = "_ACTIVITY_SAMPLE"
_RUNNING_TOTALS = "GARMIN_ACTIVITY_SAMPLE", "CMF_ACTIVITY_SAMPLE"


def wants(file: File) -> bool:
    return any(name.endswith(_SUFFIX) for name in file.table_names)


def read(files: list[File], reading: Reading) -> Iterator[Sample]:
    for file in files:
        with file.database() as db:
            for table, columns in tables(db).items():
                if table.endswith(_SUFFIX) and table.isidentifier() and columns >= {"TIMESTAMP", "DEVICE_ID", "STEPS"}:
                    paired = "OTHER_TIMESTAMP" in columns  # Huawei writes a row for each end of a sample.
                    rows = db.execute(
                        f"SELECT TIMESTAMP, {'OTHER_' * paired}TIMESTAMP, STEPS, DEVICE_ID FROM {table}"
                        + " WHERE OTHER_TIMESTAMP > TIMESTAMP" * paired
                        + " ORDER BY TIMESTAMP" * (table in _RUNNING_TOTALS)
                    )
                    samples = (
                        (start, end, count(steps), IN_ZONE, reading.source((table, device)))
                        for start, end, steps, device in rows
                    )
                    yield from _increases(samples, reading) if table in _RUNNING_TOTALS else samples


def _increases(samples: Iterable[Sample], reading: Reading) -> Iterator[Sample]:
    highest: dict[object, float] = {}
    for start, end, total, offset, source in samples:
        steps = total
        if total >= 0:
            key = source, datetime.fromtimestamp(start, reading.needed_zone()).date()
            steps = max(total - highest.get(key, 0), 0)
            highest[key] = highest.get(key, 0) + steps
        yield start, end, steps, offset, source
