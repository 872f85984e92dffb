import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pripro_common.cleaning import clean
from pripro_common.day_curves import TYPICAL, hourly_shares, spline
from pripro_common.patterns import usual_day
from pripro_common.person import Days, Person
from pripro_simulations.populations.folder import load_population

MONDAY = np.datetime64("2024-03-04")
quick = settings(max_examples=50, deadline=None, derandomize=True)


def walker(hours):
    """From a Monday, one day for each hour given, with a long walk in it."""
    steps = np.zeros((len(hours), 24))
    steps[:, 7:22] = 200
    steps[range(len(hours)), hours] += 4000
    return Person(days=Days.of_steps(MONDAY + np.arange(len(hours)), steps))


@quick
@given(arrays(float, 5, elements=st.integers(0, 20_000)), st.integers(0, 6))
def test_a_spline_never_decreases_and_meets_its_knots(amounts, weekday):
    knots = np.array([0, 5, 6, 12, 20])
    hourly = spline(knots, amounts, weekday)
    assert hourly.min() >= 0
    np.testing.assert_allclose(np.add.reduceat(hourly, knots), amounts, atol=1e-6)


@quick
@given(arrays(np.float32, (3, 24), elements=st.floats(width=32) | st.integers(0, 3000)), st.integers(0, 6))
def test_any_days_give_a_pattern(steps, weekday):
    found = usual_day(Person(days=Days.of_steps(MONDAY + np.array([0, 1, 90_000]), steps)), weekday, None)
    assert found.shares.min() >= 0
    assert found.shares.sum() == pytest.approx(1)
    assert 0 <= found.own <= 1


def test_a_newcomer_without_a_model_gets_the_typical_day():
    for weekday in range(7):
        found = usual_day(Person(), weekday, None)
        assert (found.name, found.own) == ("uniform", 0)
        np.testing.assert_allclose(found.shares, TYPICAL[weekday])


@pytest.mark.parametrize(("hour", "name"), [(7, "morning"), (14, "afternoon"), (19, "evening")])
def test_own_days_take_over(hour, name):
    found = [usual_day(walker([hour] * days), 0, None) for days in (1, 3, 7, 28)]
    assert (np.diff([each.own for each in found]) > 0).all()
    assert found[0].own < 0.5
    assert found[-1].name == name
    assert found[-1].shares[hour] == pytest.approx(4200 / 7000, rel=0.1)


def test_like_days_and_recent_weeks_weigh_more():
    weekly = walker(([19] * 5 + [8] * 2) * 6)
    assert [usual_day(weekly, day, None).name for day in (2, 6)] == ["evening", "morning"]
    tuesdays = walker([19, 8, 19, 19, 19, 19, 19] * 6)
    assert usual_day(tuesdays, 1, None).shares[8] > 1.2 * usual_day(tuesdays, 2, None).shares[8]
    assert usual_day(walker([8] * 300 + [19] * 60), 0, None).name == "evening"


@pytest.mark.parametrize("name", ["lifesnaps", "fitbit-2016", "nhanes-week"])
def test_it_forecasts_real_days_better_than_an_even_split_or_a_plain_mean(shared, name):
    people = list(load_population(shared / "data" / name).people.values())[1::2]
    cases = [(days, day) for days in (clean(person.days) for person in people) for day in range(1, len(days))]
    even = np.isin(np.arange(24), range(7, 22)) / 15
    errors = []
    for days, day in cases[:: len(cases) // 300]:
        shares = hourly_shares(days)
        usual = usual_day(Person(days=days[:day]), days.weekdays[day], None).shares
        errors.append((np.array([usual, even, shares[:day].mean(axis=0)]) - shares[day]) ** 2)
    usual, *baselines = np.mean(errors, axis=(0, 2))
    assert usual < min(baselines)
