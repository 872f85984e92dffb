"""Health Connect's SQLite export. Its schema is undocumented, so a column that is not there reads as null."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

from pripro_client.importers.files import File, tables
from pripro_client.importers.samples import IN_ZONE, OTHER, PHONE, WORN, Reading, Sample, Workout, count, with_offsets

NAME = "Health Connect"
TABLE = "steps_record_table"
_RANKS = {1: WORN, 4: WORN, 6: WORN, 2: PHONE}
_ACTIVITY_CATEGORY = 1
_ACTIVITIES = {
    1: "badminton", 2: "baseball", 3: "basketball", 4: "cycling", 5: "stationary cycling", 6: "circuit training",
    7: "boxing", 8: "calisthenics", 10: "dancing", 11: "aerobics", 13: "american football", 15: "frisbee", 16: "golf",
    18: "gymnastics", 20: "hiit", 21: "hike", 22: "ice hockey", 23: "ice skating", 24: "martial arts", 25: "paddling",
    27: "pilates", 28: "racquetball", 29: "rock climbing", 31: "rowing", 32: "rugby", 33: "run", 34: "treadmill run",
    36: "scuba", 37: "skating", 38: "skiing", 39: "snowboarding", 40: "snowshoeing", 41: "soccer", 42: "softball",
    43: "squash", 44: "stairs", 45: "strength training", 46: "stretch", 47: "surf", 48: "open water swimming",
    49: "swim", 50: "table tennis", 51: "tennis", 52: "volleyball", 53: "walk", 55: "weights", 57: "yoga",
    59: "stair machine", 60: "cross trainer", 61: "indoor rowing",
}  # fmt: skip
"""By the platform's `ExerciseSessionType`, whose numbers differ from the Jetpack library's."""


def wants(file: File) -> bool:
    return TABLE in file.table_names


def read(files: list[File], reading: Reading) -> Iterator[Sample]:
    for file in files:
        with file.database() as db:
            kinds = dict(_select(db, "device_info_table", "row_id device_type"))
            orders = dict(
                _select(db, "health_data_category_priority_table", "health_data_category app_id_priority_order")
            )
            apps = [int(app) for app in str(orders.get(_ACTIVITY_CATEGORY) or "").split(",") if app.strip()]
            columns = "start_time end_time count start_zone_offset end_zone_offset app_info_id device_info_id"
            for start, end, steps, first, last, app, device in _select(db, TABLE, columns):
                place = apps.index(app) if app in apps else len(apps)
                source = reading.source(
                    (file, app, device), place * (OTHER + 1) + _RANKS.get(kinds.get(device, 0), OTHER)
                )
                span = start / 1000, (end or start) / 1000
                yield from with_offsets(*span, count(steps), _offset(first), _offset(last), source)
            columns = "start_time end_time start_zone_offset exercise_type"
            for start, end, first, kind in _select(db, "exercise_session_record_table", columns):
                minutes = (end - start) / 60_000
                reading.workouts.append(Workout(start / 1000, _offset(first), minutes, _ACTIVITIES.get(kind, "")))
            for name, key, scale in ("weight", "weight_kg", 0.001), ("height", "height_cm", 100):
                if known := [row for row in _select(db, f"{name}_record_table", f"time {name}") if all(row)]:
                    reading.profile[key] = f"{max(known)[1] * scale:.2f}"


def _select(db: sqlite3.Connection, table: str, columns: str) -> Iterable[Any]:
    if not (present := tables(db).get(table)):
        return ()
    return db.execute(
        f"SELECT {', '.join(name if name in present else 'NULL' for name in columns.split())} FROM {table}"
    )


def _offset(seconds: int | None) -> float:
    return IN_ZONE if seconds is None else seconds
