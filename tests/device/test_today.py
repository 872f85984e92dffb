from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pripro.views.today import as_json, as_text
from pripro_client.planning.goals import growing_goal
from pripro_client.planning.today import plan_today
from pripro_client.situation import Situation
from pripro_common.person import Days, Profile
from support import owner

EVENING = np.array([0] * 7 + [250] * 11 + [1500, 1800, 1500, 450, 0, 0], float)  # 8,000 steps.
NOW = datetime(2024, 3, 6, 15)


def days_until(now, today, usual=EVENING, count=28):
    """`count` days much like `usual`, and then the hours of `today`."""
    history = np.round(usual * np.random.default_rng(0).uniform(0.85, 1.15, (count, 24)))
    steps = np.vstack([history, np.pad(np.array(today, float), (0, 24 - len(today)), constant_values=np.nan)])
    days = Days.of_steps(np.datetime64(now.date()) + np.arange(-count, 1), steps)
    return days if len(today) else days[:-1]


def plan(today, now=NOW, usual=EVENING, count=28, **typed):
    return plan_today(Situation(owner(**{"goal": 8000} | typed), days_until(now, today, usual, count), now))


def test_an_evening_walker_who_is_behind_catches_up_in_the_evening():
    usual, behind = plan(EVENING[:15]), plan(EVENING[:15] / 4)

    found = as_json(behind)
    extra = {hour: steps - usual.plan[hour] for hour, steps in behind.plan.items()}
    assert (found["steps"], found["replanned"], as_json(usual)["replanned"]) == (500, True, False)
    assert found["probability"] < 0.5
    assert found["steps"] + sum(each["steps"] for each in found["plan"]) == pytest.approx(8000, rel=0.01)
    assert sum(extra[hour] for hour in (18, 19, 20)) > 0.7 * sum(extra.values())
    assert "steps behind" in as_text(behind)


def test_well_ahead_the_plan_eases_off_and_once_there_it_asks_nothing():
    ahead, there = plan(EVENING[:15] * 2.5), plan(EVENING[:15] * 5)

    assert (ahead.targets.status, sum(ahead.plan.values())) == ("ahead", pytest.approx(3000, abs=20))
    assert (there.targets.status, sum(there.plan.values()), there.probability) == ("reached", 0, 1)


def test_a_goal_out_of_reach_is_called_so_with_a_reachable_one():
    day = plan(np.zeros(20), NOW.replace(hour=20))

    assert 1950 <= day.targets.aim <= 3500
    assert sum(day.plan.values()) == pytest.approx(day.targets.aim, abs=5)
    assert "out of reach" in as_text(day)


@pytest.mark.parametrize("hours", [0, 9])
def test_silence_is_not_a_shortfall(hours):
    then, silent = plan(EVENING[:hours], NOW.replace(hour=hours)), plan(EVENING[:hours], NOW.replace(hour=19))

    assert silent.probability == then.probability
    assert silent.targets.status == "on_track"
    assert silent.plan == pytest.approx({hour: then.plan[hour] for hour in (19, 20, 21)}, abs=1)
    assert f"{19 - hours} hours old" in as_text(silent)


def test_a_gap_is_unknown_unless_the_source_never_records_those_hours():
    gappy = np.where(np.isin(np.arange(24), range(8, 14)), np.nan, EVENING)

    assert plan(gappy[:15]).targets.assumed == pytest.approx(1500, rel=0.1)
    assert plan(gappy[:15]).targets.status == "on_track"
    assert plan(gappy[:15], usual=gappy).targets.assumed == 0


hourly = st.sampled_from([np.nan, 0, 0, 40, 600, 5000, 100_000])


@given(
    arrays(float, st.tuples(st.integers(0, 12), st.just(24)), elements=hourly),
    st.integers(0, 24 * 60 - 1),
    st.sampled_from(["7-22", "06:30-23:15", "15-7", "0-24", "11-12"]),
    st.sampled_from(["", "1", "8000", "100000"]),
)
def test_any_history_gives_a_plan_within_the_limits(steps, minute, waking, goal):
    now = datetime(2024, 3, 6) + timedelta(minutes=minute)
    steps[-1:, now.hour :] = np.nan
    days = Days.of_steps(np.datetime64(now.date()) + np.arange(1 - len(steps), 1), steps)
    person = owner(waking_hours=waking, goal=goal)

    day = plan_today(Situation(person, days, now))

    high = np.percentile(np.nan_to_num(steps[:-1]), 90, axis=0) if len(steps) > 1 else np.zeros(24)
    for hour, target in day.plan.items():
        assert 0 <= target <= max(1.5 * high[hour], 1000)
        assert hour >= now.hour
    assert not day.targets.steps[~person.preferences.waking_hours.whole_hours()].any()
    assert 0 <= day.probability <= 1
    assert 0 <= as_json(day)["sedentary"] <= 1
    assert "nan" not in as_text(day)


def test_with_nothing_at_all_it_still_plans_and_says_what_it_lacks():
    day = plan_today(Situation(owner(), Days.none(), NOW.replace(hour=0)))

    assert list(day.plan) == list(range(7, 22))
    assert sum(day.plan.values()) == pytest.approx(day.goal, abs=5)
    for lack in ("No published", "No history", "lacks age"):
        assert lack in as_text(day)


def test_a_night_worker_who_has_not_said_so_gets_no_targets_while_asleep():
    nights = np.roll(EVENING, 10)
    assert list(plan(nights[:9], NOW.replace(hour=9), nights).plan) == list(range(17, 24))


def test_the_hour_that_spring_skips_gets_no_target_and_no_age():
    typed = {"timezone": "Europe/Berlin", "waking_hours": "0-24", "usual": np.full(24, 333.0)}

    early, later = (plan([333], datetime(2024, 3, 31, hour), **typed) for hour in (1, 4))

    assert early.plan[2] == 0 < early.plan[3]
    assert later.data_age == timedelta(hours=2)


@pytest.mark.parametrize(
    ("age", "usual", "goal"), [(40, 3000, 3500), (40, 7800, 8000), (70, 5900, 6000), (40, 11_050, 11_000)]
)
def test_without_a_set_goal_it_grows_from_the_persons_median(age, usual, goal):
    days = Days.of_steps(np.datetime64("2024-03-06") + np.arange(-20, 0), np.full((20, 24), usual / 24))
    assert growing_goal(Profile(age=age), days, np.datetime64("2024-03-06")) in (goal, goal - 100)


def test_that_goal_holds_all_week_and_rises_by_at_most_500():
    dates = np.datetime64("2024-01-01") + np.arange(140)
    days = Days.of_steps(dates, np.repeat([125.0, 500.0], [28, 112])[:, None] * np.ones(24))

    goals = np.reshape([growing_goal(Profile(), days[days.dates < date], date) for date in dates[7:]], (-1, 7))

    assert (goals == goals[:, :1]).all()
    assert np.diff(goals[:, 0]).max() == 500


def test_with_no_history_the_hours_before_the_first_record_are_no_shortfall():
    assert plan([np.nan] * 14 + [600], count=0).targets.status == "on_track"


def test_a_day_that_is_done_has_no_empty_rows_and_no_talk_of_vigorous_activity():
    text = as_text(plan(EVENING[:15] * 5, screened=1))
    assert "Goal reached" in text
    assert "20:00  " not in text
    assert "Vigorous" not in text
