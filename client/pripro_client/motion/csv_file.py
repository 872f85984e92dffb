"""A CSV file of samples: as a logging app or a spreadsheet saves it, or as MotionSense has it."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from pripro_client.motion.recording import MAX_ROWS, Clock, Recording, plain_name
from pripro_common.arrays import Floats, Integers
from pripro_common.errors import InputError
from pripro_common.tables.column import UNKNOWN, Column
from pripro_common.tables.numbers import numbers
from pripro_common.tables.reading import read_table
from pripro_common.tables.times import timestamps

MOTIONSENSE_RATE = 50
_SENSORS = "acc", "accel", "acceleration", "accelerometer", "accelerometeracceleration", "a", "attr", "gf"
_FORMS = (
    *(form.format(sensor) for sensor in _SENSORS for form in ("{}_#", "{}#", "#_{}", "#{}")),
    *("#", "#_axis", "linear_acceleration_#", "useracceleration_#"),
)
_UNITS = "", "_g", "_mg", "_m_s2", "_m_s_2", "_m_s²", "_ms2"
_AXES = [[form.replace("#", axis) + unit for form, unit in product(_FORMS, _UNITS)] for axis in "xyz"]
_GRAVITY = [f"gravity_{axis}" for axis in "xyz"]
_TIME_UNITS = {"_s": 1, "_sec": 1, "_seconds": 1, "_ms": 1e-3, "_us": 1e-6, "_ns": 1e-9, "": None}
_TIMES = {
    name + suffix: unit
    for name in ("timestamp", "time_stamp", "datetime", "date_time", "time", "attr_time", "epoch", "t", "elapsed")
    for suffix, unit in _TIME_UNITS.items()
} | {"seconds": 1, "seconds_elapsed": 1, "ms": 1e-3}
_LABELS = "activity", "label", "class"
_PEOPLE = "person", "subject", "user", "participant", "person_id", "subject_id", "user_id"
_TRIALS = "trial", "recording", "session"
_UNIX_TIMES = 946_684_800, 4_102_444_800
"""From 2000 to 2100. Other numbers count from some unknown moment."""
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,(\d\d?|\d{4,}))")
"""A comma that cannot be a thousands separator."""
_FRACTION = re.compile(r"(:\d\d:\d\d)[.,](\d+)")

Table = Mapping[str, Column]


def read_csv(path: Path) -> Iterator[Recording]:
    table = _table(path)
    samples = _samples(table, path)
    label, person, trial = (_first(table, names) for names in (_LABELS, _PEOPLE, _TRIALS))
    labels = label.by_row(label.parse_texts(plain_name, "")) if label else np.full(len(samples), "", object)
    owner = str(path)
    if (subject := re.fullmatch(r"sub_(\d+)", path.stem)) and _first(table, ["useracceleration_x"]):
        owner, labels[:] = subject[1], plain_name(path.absolute().parent.name.partition("_")[0])
    times, unit, clock = _times(table, path)
    keys = {"person": person, "trial": trial}
    for rows in groups([column.codes for column in keys.values() if column], len(samples)):
        named = {key: column.texts[column.codes[rows[0]]] for key, column in keys.items() if column}
        name = ", ".join([str(path), *map(" ".join, named.items())])
        if times is None:
            seconds: Floats = np.arange(len(rows)) / MOTIONSENSE_RATE
        else:
            seconds = times[rows] * (unit or _time_unit(times[rows]))
        unix = clock == "relative" and ((seconds > _UNIX_TIMES[0]) & (seconds < _UNIX_TIMES[1])).mean() > 0.5
        yield Recording(
            name, named.get("person", owner), seconds, samples[rows], labels[rows], "utc" if unix else clock
        )


def groups(keys: Sequence[np.ndarray], count: int) -> list[Integers]:
    """The rows that agree in every key, in their order."""
    order = np.lexsort([np.arange(count), *keys[::-1]])
    changes = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    return np.split(order, np.flatnonzero(changes) + 1)


def _table(path: Path) -> Table:
    others = *_AXES[1], *_AXES[2], *_GRAVITY, *_TIMES, "date", *_LABELS, *_PEOPLE, *_TRIALS
    try:
        return read_table(path, [], others, MAX_ROWS, one_of=_AXES[0])
    except InputError as error:  # It would list hundreds of spellings.
        cause = str(error).replace(" or ".join(_AXES[0]), "x, acc_x or the like")
        raise InputError(re.sub("header with $", "header with time, x, y, z", cause)) from None


def _first(table: Table, names: Sequence[str]) -> Column | None:
    return next((table[name] for name in names if any(table[name].texts)), None)


def _samples(table: Table, path: Path) -> Floats:
    axes = []
    for names, gravity, axis in zip(_AXES, _GRAVITY, "xyz", strict=True):
        if not (column := _first(table, names)):
            raise InputError(f"{path} has no values in a column named {axis}, acc_{axis} or the like")
        apart = column.name.startswith(("user", "linear")) and any(table[gravity].texts)
        axes.append(_numbers(column) + (_numbers(table[gravity]) if apart else 0))
    return np.column_stack(axes)


def _numbers(column: Column) -> Floats:
    """Nearly every cell differs here, so plain numbers take a quicker way."""
    texts = column.texts
    if any(map(_DECIMAL_COMMA.fullmatch, texts[:1000])) and not any("." in text for text in texts):
        texts = [text.replace(",", ".") for text in texts]
    try:
        return np.array([math.nan if text in UNKNOWN else float(text) for text in texts])[column.codes]
    except ValueError:
        return numbers(column, -1e19, 1e19)


def _times(table: Table, path: Path) -> tuple[Floats | None, float | None, Clock]:
    """The times, their unit in seconds if the file tells it, and their clock. MotionSense has no times."""
    if not (column := _first(table, list(_TIMES))):
        if _first(table, ["useracceleration_x"]) or (_first(table, ["x_mg"]) and _first(table, ["trial"])):
            return None, None, "relative"
        raise InputError(f"{path} has no values in a column named time or timestamp, so its rate is unknown")
    if not any(":" in text for text in column.texts[:10]):
        return _numbers(column), _TIMES[column.name], "relative"
    clock: Clock = "utc" if column.texts[0].lower().endswith(("z", "utc", "gmt", "+00:00", "+0000")) else "local"
    if re.fullmatch(r"\d\d?:\d\d:[\d.,]+( ?[ap]m)?", column.texts[0].lower()):
        if date := _first(table, ["date"]):
            column = date.joined(column, "{} {}".format)
        else:
            column, clock = replace(column, texts=[f"1970-01-01 {text}" for text in column.texts]), "relative"
    return _clock_seconds(column), 1, clock


def _clock_seconds(column: Column) -> Floats:
    """Each whole second is parsed once, and then its fractions are added."""
    wholes: dict[str, int] = {}
    codes, fractions = [], []
    for text in column.texts:
        match = _FRACTION.search(text)
        codes.append(wholes.setdefault(text[: match.end(1)] + text[match.end() :] if match else text, len(wholes)))
        fractions.append(float(f"0.{match[2]}") if match else 0)
    whole = timestamps(replace(column, texts=list(wholes), codes=np.array(codes, np.int32)[column.codes]))
    return np.asarray(whole.astype("datetime64[s]").astype(np.int64) + np.array(fractions)[column.codes])


def _time_unit(times: Floats) -> float:
    """Seconds, milli-, micro- or nanoseconds: whichever makes the rate at most 600 Hz, and nearest to it."""
    steps = np.diff(np.unique(times[np.isfinite(times)]))
    step = np.median(steps) if len(steps) else 1
    return next((unit for unit in (1e-9, 1e-6, 1e-3) if step * unit >= 1 / 600), 1)
