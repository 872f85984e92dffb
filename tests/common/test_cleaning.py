from dataclasses import replace

import numpy as np
import pytest

from pripro_common.cleaning import Features, clean, features
from pripro_common.person import Days, Person, Profile


def fortnight(gap=np.nan, hours=range(9, 21)):
    """500 steps in each of those hours."""
    steps = np.full((14, 24), gap)
    steps[:, hours] = 500
    return Days.of_steps(np.datetime64("2024-03-04") + np.arange(14), steps)


@pytest.mark.parametrize("gap", [np.nan, 0])
@pytest.mark.parametrize("hours", [range(9, 17), range(24), [8, 18]])
def test_ordinary_days_are_untouched_however_few_hours_they_hold(gap, hours):
    days = fortnight(gap, hours)
    np.testing.assert_array_equal(clean(days).steps, days.steps)


@pytest.mark.parametrize("gap", [np.nan, 0])
def test_sparse_days_are_dropped_but_a_lone_long_walk_is_kept(gap):
    days = fortnight(gap)
    days.steps[:3] = gap
    days.steps[1, 9:11] = 400
    days.steps[2, 9:11] = 6000
    np.testing.assert_array_equal(clean(days).dates, days.dates[2:])


def test_wear_time_tells_a_lazy_day_from_an_unworn_one():
    days = replace(fortnight(0), wear_minutes=np.full((14, 24), 60, np.float32))
    days.steps[:2, 11:] = 0
    days.wear_minutes[0, 11:] = days.wear_minutes[:, :6] = 0
    cleaned = clean(days)
    np.testing.assert_array_equal(cleaned.dates, days.dates[1:])
    assert np.isnan(cleaned.steps[:, :6]).all()
    assert (cleaned.steps[:, 6] == 0).all()


@pytest.mark.parametrize("steps", [-1, np.inf, 60_000, 12_000])
def test_an_impossible_or_outlying_hour_becomes_unknown(steps):
    days = fortnight()
    days.steps[3, 12] = steps
    assert np.argwhere(np.isnan(clean(days).steps) != np.isnan(days.steps)).tolist() == [[3, 12]]
    assert days.steps[3, 12] == steps


def test_a_hike_and_a_runners_hours_are_kept_and_an_absurd_day_is_not():
    days = fortnight()
    days.steps[0] = 5000
    days.steps[1, 9:16] = 6500
    np.testing.assert_array_equal(clean(days).steps, days.steps[1:])
    runner = fortnight()
    runner.steps[::2, 18] = 11_000
    np.testing.assert_array_equal(clean(runner).steps, runner.steps)


def test_workouts_are_runs_of_active_hours():
    days = fortnight()
    days.steps[0, 9:11] = 3000
    days.steps[1, 18] = 2000
    person = Person(Profile(weight_kg=70), days)
    found = features(person)
    assert found.daily_steps == pytest.approx(6000 + 6500 / 14)
    assert (found.workouts, found.workout_rate, found.workout_minutes) == (2, 2 / 14, 40)
    assert found.workout_minutes_spread == pytest.approx(np.std([60, 20], ddof=1))
    assert found.workout_calories == pytest.approx(4000 * 0.035)
    assert features(Person(days=days)).workout_calories is None
    measured = replace(days, calories=np.full((14, 24), 200, np.float32))
    assert features(replace(person, days=measured)).workout_calories == 300


def test_what_is_unknown_is_none():
    assert features(Person()) == features(Person(days=fortnight(hours=[]))) == Features()
    assert features(Person(days=fortnight())) == Features(6000, 15, 0, 0)
