"""The rules that every source shares."""

import math
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pripro.cli import main
from pripro_client.home import Home
from pripro_client.importers.hours import by_hour, tabled
from pripro_client.importers.samples import IN_ZONE, Reading
from pripro_common.errors import InputError


@given(
    st.sampled_from(["2024-03-30T20:00Z", "2024-10-26T20:00Z", "2024-04-06T11:00Z"]),
    st.sampled_from(["Europe/Berlin", "Asia/Kathmandu", "Australia/Lord_Howe"]),
    st.lists(st.tuples(st.integers(0, 400), st.integers(1, 200), st.integers(0, 3000), st.integers(0, 2)), min_size=1),
)
def test_hours_agree_with_counting_minute_by_minute(origin, zone, samples):
    origin, reading = datetime.fromisoformat(origin), Reading(ZoneInfo(zone))
    expected = Counter()
    for first, length, steps, rank in set(samples):
        for minute in range(first, first + length):
            if not any(r < rank and s and f <= minute < f + n for f, n, s, r in samples):
                local = (origin + timedelta(minutes=minute)).astimezone(reading.zone)
                expected[local.replace(tzinfo=UTC).timestamp() // 3600] += steps / length

    at = origin.timestamp()
    stream = [(at + 60 * f, at + 60 * (f + n), s, IN_ZONE, reading.source(r, r)) for f, n, s, r in samples * 2]
    hours = by_hour(tabled(stream, reading), reading)

    found = Counter(dict(zip(hours.hour.tolist(), hours.steps.tolist(), strict=True)))
    assert +found == +Counter({hour: math.floor(steps + 0.5 + 1e-6) for hour, steps in expected.items()})


def steps_of(home):
    return {hour: steps for hour, steps in enumerate(home.days().steps.ravel().tolist()) if steps > 0}


def test_later_exports_live_samples_and_corrections_count_nothing_twice(tmp_path):
    home = Home(tmp_path / "home")

    def take(name, text, zone="UTC"):
        (path := tmp_path / name).write_text(text)
        home.import_file(path, zone)
        return steps_of(home)

    def fitbit(*rows, zone="UTC"):
        lines = (f"2024-03-05T{clock}Z,{steps},Band\n" for clock, steps in rows)
        return take("band.csv", "timestamp,steps,data source\n" + "".join(lines), zone)

    assert fitbit(("08:10", 100), ("08:50", 50), ("09:05", 10)) == {8: 150, 9: 10}
    assert fitbit(("08:50", 50), ("09:05", 10), ("09:40", 20), ("10:00", 5)) == {8: 150, 9: 30, 10: 5}
    everything = ("08:10", 100), ("08:50", 50), ("09:05", 10), ("09:40", 20), ("10:00", 5)
    assert fitbit(*everything, zone="Europe/Athens") == {10: 150, 11: 30, 12: 5}

    live = [(datetime(2024, 3, 5, 10, 30), datetime(2024, 3, 5, 11, 30), 200)]
    assert [home.record_steps(live), home.record_steps(live)] == [1, 0]
    assert steps_of(home) == {10: 150, 11: 100, 12: 5}
    home.record_steps([(*live[0][:2], 20)])
    assert steps_of(home) == {10: 150, 11: 30, 12: 5}

    assert take("typed.csv", "hour,steps\n2024-03-05T10:00,7") == {10: 7, 11: 30, 12: 5}
    assert main(["device", "--home", str(home.path), "record", "40", "--at", "2024-03-05T11:45"]) == 0
    assert steps_of(home) == {10: 7, 11: 50, 12: 5}


def test_a_live_sample_across_the_spring_change_skips_the_missing_hour(tmp_path):
    home = Home(tmp_path)
    home.set_profile({"timezone": "Europe/Berlin"})
    home.record_steps([(datetime(2024, 3, 31, 0, 50, tzinfo=UTC), datetime(2024, 3, 31, 3, 30), 400)])
    assert steps_of(home) == {1: 100, 3: 300}


@pytest.mark.parametrize(
    ("hours", "steps", "cause"),
    [(0, -1, "from 0"), (0, np.nan, "from 0"), (-1, 5, "end before"), (24, 5, "daily totals"), (0, 99_999, "anyone")],
)
def test_one_bad_live_sample_stores_none(tmp_path, hours, steps, cause):
    home, start = Home(tmp_path), datetime(2024, 3, 5, 8)
    with pytest.raises(InputError, match=cause):
        home.record_steps([(start, None, 10), (start, start + timedelta(hours=hours), steps)])
    assert not len(home.days())
