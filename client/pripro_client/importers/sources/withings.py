"""Withings: each row is a start, and lists of durations and of steps."""

from collections.abc import Iterator

from pripro_client.importers.files import File
from pripro_client.importers.samples import Reading, Sample, count, instant

NAME = "Withings"


def wants(file: File) -> bool:
    """Every other measure has the same header, so within an export the name decides."""
    named = "steps" in file.name or (file.alone and not file.name.startswith("raw_"))
    return named and {"start", "duration", "value"} <= set(file.header())


def read(files: list[File], reading: Reading) -> Iterator[Sample]:
    for file in files:
        source = reading.source(file.name)
        for stamp, durations, values in file.rows("start", "duration", "value"):
            start, offset = instant(stamp)
            for seconds, steps in zip(durations.strip("[]").split(","), values.strip("[]").split(","), strict=True):
                end = start + float(seconds or 0)
                yield start, end, count(steps), offset, source
                start = end
