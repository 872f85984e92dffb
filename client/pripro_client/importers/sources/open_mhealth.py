"""Open mHealth's step-count, versions 1 to 3: one point, an array, or one a line, with or without headers."""

from collections.abc import Iterator
from typing import Any

import msgspec

from pripro_client.importers.files import File
from pripro_client.importers.samples import DAY, HOUR, Reading, Sample, count, instant, with_offsets

NAME = "Open mHealth"
_SECONDS = {"ps": 1e-12, "ns": 1e-9, "us": 1e-6, "ms": 1e-3, "sec": 1, "min": 60, "h": HOUR}
_SECONDS |= {"d": DAY, "wk": 7 * DAY, "Mo": 30 * DAY, "yr": 365 * DAY}


def wants(file: File) -> bool:
    words = b'"step_count"', b'"schema_id"', b'"effective_time_frame"'
    return file.head.lstrip().startswith((b"[", b"{")) and any(word in file.head for word in words)


def read(files: list[File], reading: Reading) -> Iterator[Sample]:
    for point in (point for file in files for point in _points(file)):
        body = point.get("body", point)
        if "step_count" not in body:
            continue
        frame, steps = body.get("effective_time_frame") or {}, body["step_count"]
        interval = frame.get("time_interval") or {}
        first = interval.get("start_date_time") or frame.get("date_time")
        last, duration = interval.get("end_date_time"), interval.get("duration")
        if body.get("descriptive_statistic") not in (None, "sum", "count"):
            reading.skipped["a statistic, such as an average"] += 1
        elif not (first or last):
            reading.skipped["no time of day"] += 1
        else:
            (start, before), (end, after) = instant(str(first or last).upper()), instant(str(last or first).upper())
            if duration and not (first and last):
                seconds = duration["value"] * _SECONDS[duration["unit"]]
                start, end = (start, start + seconds) if first else (end - seconds, end)
            origin = point.get("header", {}).get("acquisition_provenance") or {}
            steps = count(steps.get("value") if isinstance(steps, dict) else steps)
            yield from with_offsets(start, end, steps, before, after, reading.source(origin.get("source_name")))


def _points(file: File) -> Iterator[Any]:
    """One at a time, since all of them as objects would take ten times the file's size."""
    data = file.whole()
    try:
        points = msgspec.json.decode(data, type=list[msgspec.Raw])
    except msgspec.DecodeError:
        points = msgspec.json.Decoder(msgspec.Raw).decode_lines(data)
    return map(msgspec.json.decode, points)
