"""Apple Health. Its XML is huge and not always well formed, so it is scanned as bytes. No entity is expanded."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pripro_client.importers.files import File
from pripro_client.importers.samples import IN_ZONE, OTHER, PHONE, WORN, Reading, Sample, Workout, count, midnight

NAME = "Apple Health"
_CHUNK = 2**22
_TYPE = "HKQuantityTypeIdentifier"
_TIME = rb'"(.{10}) (.{8}) (.{5})"'
# It begins with a rare word, which is quick to find. The groups are set if the record is as iOS usually writes it.
_STEPS = re.compile(
    rb'StepCount(?:(?<=<Record type="HKQuantityTypeIdentifierStepCount)" sourceName="([^"]*)"'
    rb'(?: sourceVersion="[^"]*")?(?: device="(?:&lt;&lt;HKDevice: 0x[0-9a-f]+&gt;)?([^"]*)")? unit="count"'
    rb'(?: creationDate="[^"]*")? startDate=%s endDate=%s value="([\d.]+)"/?>)?' % (_TIME, _TIME)
)
_ATTRIBUTE = re.compile(r"""\s([\w:]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_FORBIDDEN = bytes(set(range(32)) - set(b"\t\n\r"))
_BODY = {
    "Height": ("height_cm", {"cm": 1, "m": 100, "in": 2.54, "ft": 30.48}),
    "BodyMass": ("weight_kg", {"kg": 1, "g": 0.001, "lb": 0.45359237, "st": 6.35029318}),
}
_ACTIVITIES = {
    "TraditionalStrengthTraining": "strength training",
    "FunctionalStrengthTraining": "strength training",
    "HighIntensityIntervalTraining": "hiit",
    "CoreTraining": "calisthenics",
    "CrossTraining": "circuit training",
    "CardioDance": "dance fitness class",
    "SocialDance": "dancing",
    "Dance": "dancing",
    "Elliptical": "cross trainer",
    "Flexibility": "stretch",
    "Climbing": "rock climbing",
    "StairClimbing": "stair machine",
    "SkatingSports": "skating",
    "PaddleSports": "paddling",
    "SurfingSports": "surf",
    "EquestrianSports": "horse riding",
    "WaterFitness": "water exercise",
    "MixedCardio": "aerobics",
}
"""Those that the catalogue does not know by Apple's own words."""


def wants(file: File) -> bool:
    return file.head.lstrip().startswith(b"<") and bool(re.search(rb"<(!DOCTYPE\s+)?HealthData\b", file.head))


def read(files: list[File], reading: Reading) -> Iterator[Sample]:
    @lru_cache(2**12)
    def source(app: bytes, device: bytes | None) -> int:
        parts = dict(re.findall(rb"(model|hardware):(.*?)(?:, |&gt;|>|$)", device or b""))
        model = parts.get(b"model", b"")
        rank = WORN if model.startswith(b"Watch") else PHONE if model.startswith(b"iPhone") else OTHER
        return reading.source((app.translate(None, _FORBIDDEN), *sorted(parts.items())), rank)

    in_zone = bool(reading.zone and reading.needed_zone())
    latest: dict[str, float] = {}
    offset = 0.0
    for chunk in (chunk for file in files for chunk in _chunks(file)):
        for match in _STEPS.finditer(chunk):
            app, device, day, clock, zone, end_day, end_clock, end_zone, value = match.groups()
            if value:
                offset = _offset(zone)
                start = _day(day) + _clock(clock) - offset
                end, steps = _day(end_day) + _clock(end_clock) - _offset(end_zone), float(value)
            else:
                tag, record = _element(chunk, match.start())
                if tag != "Record" or record.get("type") != f"{_TYPE}StepCount":
                    continue
                app, device = record.get("sourceName", "").encode(), record.get("device", "").encode()
                start, offset = _moment(record["startDate"])
                end, steps = _moment(record.get("endDate") or record["startDate"])[0], count(record.get("value"))
            yield start, end, steps, IN_ZONE if in_zone else offset, source(app, device)
        _note_workouts(chunk, reading)
        _note_profile(chunk, reading, latest)
    if not in_zone:
        reading.clock = f"{offset:+.0f}"
        reading.remarks.append(
            "Times are as written, which may be an hour off for half of the year. Import again with a time zone."
        )


def _chunks(file: File) -> Iterator[bytes]:
    """What follows the DTD, cut between tags."""
    rest, begun, ended = b"", False, False
    with file.open() as stream:
        while block := stream.read(_CHUNK):
            if len(rest) > 2 * _CHUNK:
                raise ValueError("an element does not end")
            chunk, bracket, rest = (rest + block).rpartition(b"<")
            rest = bracket + rest
            if not begun:
                _, root, chunk = chunk.partition(b"<HealthData")
                begun = bool(root)
            ended = b"</HealthData" in chunk[-4096:] + rest[:16]
            yield chunk
    if not (begun and ended):
        raise ValueError("it stops before the end of HealthData")


def _element(chunk: bytes, inside: int) -> tuple[str, dict[str, str]]:
    start, end = chunk.rfind(b"<", 0, inside + 1), chunk.find(b"<", inside + 1)
    text = chunk[start + 1 : end if end > 0 else None].translate(None, _FORBIDDEN).decode(errors="replace")
    return "".join(text.split(None, 1)[:1]), {name: a or b for name, a, b in _ATTRIBUTE.findall(text)}


def _elements(chunk: bytes, word: bytes, tag: str) -> Iterator[dict[str, str]]:
    at = -1
    while (at := chunk.find(word, at + 1)) >= 0:
        name, attributes = _element(chunk, at)
        if name == tag:
            yield attributes


def _note_workouts(chunk: bytes, reading: Reading) -> None:
    for workout in _elements(chunk, b"workoutActivityType", "Workout"):
        (start, offset), (end, _) = _moment(workout["startDate"]), _moment(workout["endDate"])
        unit = {"min": 1, "s": 1 / 60, "sec": 1 / 60, "hr": 60}.get(workout.get("durationUnit", ""))
        minutes = float(workout["duration"]) * unit if unit and workout.get("duration") else (end - start) / 60
        kind = workout["workoutActivityType"].removeprefix("HKWorkoutActivityType")
        name = _ACTIVITIES.get(kind) or re.sub(r"(?<=.)(?=[A-Z])", " ", kind[:60]).lower()
        reading.workouts.append(Workout(start, IN_ZONE if reading.zone else offset, minutes, name))


def _note_profile(chunk: bytes, reading: Reading, latest: dict[str, float]) -> None:
    for me in _elements(chunk, b"HKCharacteristicTypeIdentifier", "Me"):
        reading.note_birth(me.get("HKCharacteristicTypeIdentifierDateOfBirth", ""))
        sex = me.get("HKCharacteristicTypeIdentifierBiologicalSex", "")
        reading.profile["gender"] = sex.removeprefix("HKBiologicalSex")
    for kind, (key, units) in _BODY.items():
        for record in _elements(chunk, f"{_TYPE}{kind}".encode(), "Record"):
            if record.get("type") == _TYPE + kind and record.get("unit") in units:
                when = _moment(record["startDate"])[0]
                if when >= latest.get(key, when) and (value := count(record.get("value"))) > 0:
                    latest[key], reading.profile[key] = when, f"{value * units[record['unit']]:.2f}"


def _moment(text: str) -> tuple[float, float]:
    day, clock, zone = text.encode().split()
    return _day(day) + _clock(clock) - _offset(zone), _offset(zone)


@lru_cache(2**14)
def _day(text: bytes) -> float:
    return midnight(text.decode())


@lru_cache(2**17)
def _clock(text: bytes) -> float:
    hours, minutes, seconds = text.split(b":")
    return int(hours) * 3600 + int(minutes) * 60 + float(seconds)


@lru_cache(2**8)
def _offset(text: bytes) -> float:
    return (-1 if text.startswith(b"-") else 1) * (int(text[1:3]) * 3600 + int(text[-2:]) * 60)
