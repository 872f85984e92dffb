"""A synthetic owner whose history runs up to the present hour."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from pripro.questions import SCREENING
from pripro_client import store
from pripro_client.home import Home
from pripro_common.person import Days
from pripro_simulations.populations.synthetic import synthetic_population

_SEED = 3
_PROFILE = {"age": "41", "gender": "female", "height_cm": "168", "weight_kg": "66", "waking_hours": "7-22"}


def synthetic_home(path: Path, days: int = 400) -> Home:
    home, now = Home(path), datetime.now()
    (person,) = synthetic_population(1, _SEED, days=days).people.values()
    today, drawn = np.datetime64(now.date()), person.days
    drawn = drawn[: np.flatnonzero(drawn.weekdays == now.weekday())[-1] + 1]
    steps = drawn.steps.copy()
    steps[-1, now.hour :] = np.nan
    with store.opened(path, writing=True) as opened:
        opened.add_days(Days.of_steps(drawn.dates + (today - drawn.dates[-1]), steps))
    home.set_profile(_PROFILE | dict.fromkeys(SCREENING, "0") | {"active": "1", "screened": "1"})
    home.feedback("regular", "yoga", now - timedelta(days=30), place="home")
    for ago in range(28, 0, -2):
        activity, minutes = ("yoga", 20) if ago % 3 == 0 else ("brisk walk", 35)
        home.feedback("done", activity, now.replace(hour=18, minute=0) - timedelta(days=ago), minutes=minutes, borg=12)
    return home
