"""What a synthetic person does, given their hidden group, their own taste and the occasion."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pripro_common.person import Activity
from pripro_simulations.populations.population import in_order
from pripro_simulations.populations.synthetic_steps import FIRST_MONDAY, Habit

GROUPS = ("endurance", "team", "strength", "studio", "nature", "gentle")
PLACES = ("home", "work", "outdoors", "gym")
WEATHERS = ("clear", "rain", "cold", "hot")
UNKNOWN_SHARE = 0.05

# Name: MET, usual minutes, the groups that favour it, where it is done, and the weather that suits it.
_CATALOGUE = {
    "walking": (3.5, 35, "gentle nature studio", "outdoors work", "clear cold"),
    "running": (9.5, 35, "endurance team", "outdoors", "clear cold rain"),
    "cycling": (7.0, 55, "endurance nature", "outdoors", "clear hot"),
    "hiking": (6.0, 130, "nature", "outdoors", "clear cold"),
    "gardening": (3.8, 60, "gentle nature", "home", "clear hot"),
    "golf": (4.5, 170, "gentle", "outdoors", "clear hot"),
    "kayaking": (5.0, 80, "nature", "outdoors", "hot"),
    "skiing": (7.0, 140, "nature endurance", "outdoors", "cold"),
    "skating": (6.5, 50, "studio team", "outdoors", "cold"),
    "soccer": (7.5, 75, "team", "outdoors", "clear rain"),
    "tennis": (7.0, 65, "team endurance", "outdoors", "clear hot"),
    "volleyball": (4.0, 60, "team", "outdoors gym", "hot"),
    "basketball": (6.5, 60, "team strength", "gym", ""),
    "badminton": (5.5, 50, "team", "gym", "rain cold"),
    "table tennis": (4.0, 25, "team", "work", ""),
    "swimming": (6.5, 40, "endurance gentle", "gym outdoors", "hot"),
    "water aerobics": (5.0, 45, "gentle", "gym", ""),
    "treadmill": (8.0, 30, "endurance", "gym", "rain cold"),
    "rowing machine": (7.0, 25, "strength endurance", "gym", ""),
    "exercise bike": (6.5, 35, "endurance gentle", "home gym", "rain cold"),
    "weight lifting": (5.0, 50, "strength", "gym", ""),
    "boxing": (8.0, 45, "strength", "gym", ""),
    "climbing": (7.5, 80, "strength nature", "gym", "rain cold"),
    "bodyweight circuit": (6.0, 20, "strength team", "home", ""),
    "jump rope": (11.0, 15, "strength", "home outdoors", "clear"),
    "stair climbing": (6.5, 10, "endurance strength", "work", ""),
    "yoga": (2.8, 45, "studio nature", "home gym", ""),
    "pilates": (3.0, 45, "studio", "gym", ""),
    "dancing": (5.0, 50, "studio", "home gym", "rain cold"),
    "tai chi": (3.0, 35, "gentle", "home outdoors", "clear"),
    "stretching": (2.3, 12, "gentle studio", "work home", ""),
}
_NAMES = np.array(list(_CATALOGUE), object)
_MET, _MINUTES = np.array([row[:2] for row in _CATALOGUE.values()], float).T
_LEVELS = np.array(["light", "moderate", "vigorous"], object)[np.digitize(_MET, [3, 6])]
_FAVOURED, _DONE_AT, _SUITED = (
    np.array(
        [[not row[column] or option in str(row[column]).split() for row in _CATALOGUE.values()] for option in kind]
    )
    for column, kind in ((2, GROUPS), (3, PLACES), (4, WEATHERS))
)
# Log-odds of each activity by (office hours, place, weather). Only something short fits in a working day.
_FIT = np.array([0, -1 / 30])[:, None, None, None] * _MINUTES + 4.5 * _DONE_AT[:, None, :] + 2.5 * _SUITED[None, :, :]
# Log-odds of each place: in free time and in office hours; by weather; and by group.
_PLACE_BY_TIME = np.log([[0.32, 0.02, 0.38, 0.28], [0.14, 0.6, 0.16, 0.1]])
_PLACE_BY_WEATHER = np.outer([0.5, -1.2, -0.5, 0.1], np.array(PLACES) == "outdoors")
_PLACE_BY_GROUP = 0.6 * np.log(0.5 + _FAVOURED.astype(float) @ _DONE_AT.T)
_WEATHER_ODDS = np.log([0.45, 0.2, 0.2, 0.15])
_USUAL_HOUR = {"morning": 7.5, "afternoon": 14, "evening": 19, "uniform": 13, "commuter": 17.5, "shift": 15}


def draw_activities(rng: np.random.Generator, facts: Mapping[str, Any], habit: Habit) -> tuple[Activity, ...]:
    """About a month of the person's activities, one row for each occasion."""

    def choose(log_odds: Any) -> Any:
        return (log_odds + rng.gumbel(size=np.shape(log_odds))).argmax(axis=-1)

    group = choose(_group_log_odds(facts, habit))
    too_hard = np.maximum(_MET - facts["vo2max"] / 5, 0)
    taste = 2.5 * _FAVOURED[group] - 0.6 * too_hard + rng.normal(0, 1.3, len(_NAMES))
    taste[np.argsort(taste)[: -rng.integers(6, 12)]] = -np.inf  # Nobody takes up everything.

    rows = int(rng.integers(10, 21)) + min(int(habit.daily_steps / 1500), 10)
    weekday = rng.integers(7, size=rows)
    usual_hour = rng.normal(_USUAL_HOUR[habit.rhythm], 1.5, rows).round()
    hour = np.where(rng.random(rows) < 0.6, usual_hour, rng.integers(6, 22, rows)).astype(int) % 24
    office = ((weekday < 5) & (hour >= 9) & (hour < 17)).astype(int)
    weather = choose(_WEATHER_ODDS + np.zeros((rows, 1)))
    place = choose(_PLACE_BY_TIME[office * (facts["age"] < 65)] + _PLACE_BY_WEATHER[weather] + _PLACE_BY_GROUP[group])
    done = choose(taste + _FIT[office, place, weather])
    minutes = np.ceil(_MINUTES[done] * rng.lognormal(-0.05, 0.25, rows) / 5) * 5

    names, levels, times = _NAMES[done], _LEVELS[done], rng.geometric(0.65, rows).astype(float)
    context = weekday, hour, np.array(PLACES, object)[place], np.array(WEATHERS, object)[weather]
    dates = (FIRST_MONDAY + weekday + 7 * (np.arange(rows) % 4)).astype(object)
    cells = np.array([names, times, minutes, levels, _MET[done], *context, dates], object).T
    cells[:, 2:-1][rng.random((rows, 7)) < UNKNOWN_SHARE] = None
    return in_order(Activity(*row) for row in cells.tolist())


def _group_log_odds(facts: Mapping[str, Any], habit: Habit) -> list[float]:
    age, fitness = (facts["age"] - 45) / 15, (facts["vo2max"] - 35) / 8
    walks = habit.daily_steps / 4000 - 2
    male = facts["gender"] == "male"
    frail = facts["arthritis"] + facts["heart_disease"] + facts["copd"] + 2 * facts["walking_aid"]
    log_odds = {
        "endurance": 0.6 * fitness + walks + 1.5 * (habit.rhythm == "morning") - 0.4,
        "team": -1.5 * age + 1.2 * male + (habit.rhythm == "evening") - 1.5,
        "strength": -0.6 * age + 1.2 * male + (facts["bmi"] - 26) / 6 + (habit.rhythm in ("commuter", "shift")) - 0.9,
        "studio": 1.1 - 3 * male - 0.3 * age + 2 * facts["pregnant"],
        "nature": 0.7 * age + 0.6 * walks + 1.2 * (habit.rhythm in ("afternoon", "uniform")) - 0.1,
        "gentle": 1.2 * age - walks + frail - 0.9,
    }
    return [1.5 * log_odds[group] for group in GROUPS]
