"""Trends and weekday patterns, from the finished days that the planner would trust."""

import calendar
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pripro.ui.charts import Bar, Chart
from pripro.ui.visit import Form, Visit
from pripro_common.cleaning import clean
from pripro_common.person import Days

_SHADES = 5
_LOGGED = 10


class Period(NamedTuple):
    name: str
    days: int | None
    unit: str


PERIODS = {
    "month": Period("4 weeks", 28, "day"),
    "half": Period("6 months", 182, "week"),
    "all": Period("All", None, "month"),
}


def history(visit: Visit, query: Form) -> dict[str, Any]:
    situation = visit.situation()
    period = PERIODS.get(query.get("period", ""), PERIODS["month"])
    days = clean(situation.days[situation.days.dates < np.datetime64(situation.now.date())])
    logged = [event for event in reversed(situation.events) if event.kind == "done"][:_LOGGED]
    found = {"periods": PERIODS, "period": period, "logged": logged, "count": 0}
    if not len(days):
        return found
    age = (days.dates[-1] - days.dates).astype(int)
    length = period.days or age[0] + 1
    shown, before = days[age < length], days[(age >= length) & (age < 2 * length)]
    totals, usual_before = _totals(shown), _mean(_totals(before))
    return found | {
        "count": len(shown),
        "first": shown.dates[0].item(),
        "last": shown.dates[-1].item(),
        "mean": totals.mean(),
        "change": totals.mean() / usual_before - 1 if usual_before else None,
        "best": totals.max(),
        "best_day": shown.dates[totals.argmax()].item(),
        "trend": _trend(shown, period.unit),
        "by_weekday": Chart(
            [
                Bar(calendar.day_name[day], calendar.day_abbr[day], _mean(totals[shown.weekdays == day]))
                for day in range(7)
            ]
        ),
        **_hours_of_week(shown),
    }


def _trend(days: Days, unit: str) -> Chart:
    starts, stride, label, tick = {
        "day": (days.dates, 1, "{0:%a} {0.day} {0:%b}", "{0.day} {0:%b}"),
        "week": (days.dates - days.weekdays, 7, "Week of {0.day} {0:%b}", "{0.day} {0:%b}"),
        "month": (days.dates.astype("datetime64[M]"), 1, "{0:%B %Y}", "{0:%b ’%y}"),
    }[unit]
    totals, every = _totals(days), np.arange(starts[0], starts[-1] + 1, stride)
    return Chart([Bar(label.format(at.item()), tick.format(at.item()), _mean(totals[starts == at])) for at in every])


def _hours_of_week(days: Days) -> dict[str, Any]:
    steps = np.nan_to_num(days.steps)
    means = np.array(
        [steps[days.weekdays == day].sum(axis=0) / max((days.weekdays == day).sum(), 1) for day in range(7)]
    )
    peaks = [f"{calendar.day_name[day]} {row.argmax()}:00" for day, row in enumerate(means) if row.any()]
    return {"shades": np.rint(_SHADES * np.sqrt(means / (means.max() or 1))).astype(int).tolist(), "peaks": peaks}


def _totals(days: Days) -> NDArray[np.float64]:
    return np.asarray(np.nansum(days.steps, axis=1, dtype=float))


def _mean(totals: NDArray[np.float64]) -> float | None:
    return float(totals.mean()) if len(totals) else None
