"""Fitbit's part of a Google Takeout, in its older JSON and its newer CSV. Both are in UTC."""

import re
from collections.abc import Iterator
from contextlib import suppress
from zoneinfo import ZoneInfo

import msgspec

from pripro_client.importers.files import File
from pripro_client.importers.samples import IN_ZONE, Reading, Sample, count, instant, midnight, seconds_of_day
from pripro_client.owner import zone_name

NAME = "Fitbit"
_OTHER_MEASURE = re.compile(r"(?!steps)[a-z_]+-\d{4}-\d\d-\d\d.*")


class _Minute(msgspec.Struct, rename="camel", gc=False):
    date_time: str
    value: str | float | None = None


def wants(file: File) -> bool:
    return _is_json(file) or _is_csv(file) or _is_profile(file)


def read(files: list[File], reading: Reading) -> Iterator[Sample]:
    for file in filter(_is_profile, files):
        _note_profile(file, reading)
    for file in filter(_is_json, files):
        reading.needed_zone()
        source = reading.source()
        for minute in msgspec.json.decode(file.whole(), type=list[_Minute]):
            day, _, clock = minute.date_time.partition(" ")
            start = midnight(day, "%m/%d/%y") + seconds_of_day(clock)
            yield start, start, count(minute.value), IN_ZONE, source
    for file in filter(_is_csv, files):
        for stamp, steps, device in file.rows("timestamp", "steps", "data source"):
            start, offset = instant(stamp)
            yield start, start, count(steps), offset or IN_ZONE, reading.source(device)


def _is_json(file: File) -> bool:
    """Distance and calories have the same shape, so within an export the name decides."""
    named = file.name.startswith("steps") or (file.alone and not _OTHER_MEASURE.fullmatch(file.name))
    return named and file.head.lstrip().startswith(b"[") and b'"dateTime"' in file.head


def _is_csv(file: File) -> bool:
    """With no data source, only its name tells it from a typed table."""
    header = set(file.header())
    named = header == {"timestamp", "steps"} and bool(re.match(r"steps_\d{4}-\d\d-\d\d", file.name))
    return header >= {"timestamp", "steps", "data source"} or (named and file.header(1)[0].endswith("z"))


def _is_profile(file: File) -> bool:
    return {"timezone", "date_of_birth"} <= set(file.header())


def _note_profile(file: File, reading: Reading) -> None:
    for zone, born, gender, height, weight in file.rows("timezone", "date_of_birth", "gender", "height", "weight"):
        reading.note_birth(born)
        reading.profile |= {"gender": gender, "height_cm": height, "weight_kg": weight, "timezone": zone}
        with suppress(ValueError):
            reading.zone = reading.zone or ZoneInfo(zone_name(zone))
