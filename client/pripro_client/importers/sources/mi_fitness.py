"""Xiaomi's Mi Fitness: every measure in one table, with times in UTC."""

from collections.abc import Iterator

import msgspec

from pripro_client.importers.files import File
from pripro_client.importers.samples import IN_ZONE, Reading, Sample, count

NAME = "Mi Fitness"


class _Value(msgspec.Struct, gc=False):
    steps: float | str | None = None


def wants(file: File) -> bool:
    """The daily sums have these columns too, and a tag."""
    header = set(file.header())
    return header >= {"sid", "key", "time", "value"} and "tag" not in header and "aggregated" not in file.name


def read(files: list[File], reading: Reading) -> Iterator[Sample]:
    decode = msgspec.json.Decoder(_Value).decode
    for file in files:
        for key, time, value, device in file.rows("key", "time", "value", "sid"):
            if key == "steps":
                yield float(time), float(time), count(decode(value or "{}").steps), IN_ZONE, reading.source(device)
