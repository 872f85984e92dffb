import sys
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, time
from pathlib import Path

import msgspec
import numpy as np

from pripro.views import today as today_view
from pripro_client.home import Home
from pripro_client.owner import parse
from pripro_common.errors import InputError

_QUESTIONS = {
    "age": "Age, in years",
    "gender": "Gender (female, male or other)",
    "height_cm": "Height, in cm",
    "weight_kg": "Weight, in kg",
    "goal": "Daily step goal (skip it to have one grow from your own steps)",
    "waking_hours": "Waking hours, such as 7-22",
    "office_hours": "Office hours, such as 9-17",
    "timezone": "Time zone, such as Europe/Berlin",
    "smoking": "Smoking (never, former or current)",
    "pregnant": "Are you pregnant? (yes or no)",
    "asthma": "Do you have asthma? (yes or no)",
    "copd": "COPD? (yes or no)",
    "diabetes": "Diabetes? (yes or no)",
    "hypertension": "High blood pressure? (yes or no)",
    "heart_disease": "Heart disease? (yes or no)",
    "stroke": "Have you had a stroke? (yes or no)",
    "arthritis": "Do you have arthritis? (yes or no)",
    "walking_aid": "Do you use a walking aid? (yes or no)",
}


def profile(pairs: Sequence[str] = (), home: Path | None = None) -> None:
    device = _device(home)
    if broken := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"{broken[0]!r} must be KEY=VALUE, such as age=42")
    typed = dict(pair.split("=", 1) for pair in pairs) or _ask(device)
    values = (device.set_profile(typed) if typed else device.owner()).values
    print("\n".join(f"{key}={_shown(value)}" for key, value in values.items()) or "The profile is empty.")


def import_(file: Path, timezone: str | None = None, home: Path | None = None) -> None:
    found, added = _device(home).import_file(file, timezone)
    days = found.days
    print(f"Read {np.nansum(days.steps, dtype=float):,.0f} steps, from {days.dates[0]} to {days.dates[-1]}.")
    print(f"Hours: {added.new:,} new, {added.changed:,} replaced, {added.unchanged:,} already there.")
    for why, count in found.skipped.items():
        print(f"Skipped {today_view.counted(count, 'row')}: {why}.")


def export(home: Path | None = None) -> None:
    days = _device(home).person().days
    day, hour = np.nonzero(days.steps > 0)
    starts = np.datetime_as_string(days.dates[day] + hour.astype("timedelta64[h]"), "m")
    print("hour,steps", *map("{},{:.0f}".format, starts, days.steps[day, hour]), sep="\n")


def load(model: Path, home: Path | None = None) -> None:
    published = _device(home).load(model)
    print(*published.labels, f"Loaded {', '.join(published.models)}.", sep="\n")


def today(at: str | None = None, json: bool = False, home: Path | None = None) -> None:
    device = _device(home)
    day = device.today(None if at is None else _moment(at, device))
    print(
        msgspec.json.format(msgspec.json.encode(today_view.as_json(day))).decode() if json else today_view.as_text(day)
    )


def forget(yes: bool = False, home: Path | None = None) -> None:
    device = _device(home)
    if sys.stdin.isatty() and not yes:
        answer = ""
        with suppress(EOFError):
            answer = input(f"Erase your profile, steps and models in {device.path}? This cannot be undone. [y/N] ")
        if answer.strip().lower() not in ("y", "yes"):
            print("Nothing was erased.")
            return
    print("Your profile, steps and models are erased." if device.forget() else "There was nothing to erase.")


def _device(home: Path | None) -> Home:
    return Home() if home is None else Home(home.expanduser())


def _ask(device: Home) -> dict[str, str]:
    known, answers = device.owner().values, {}
    print("Your answers stay on this device. Press Enter to skip a question, or type - to clear an answer.")
    with suppress(EOFError):
        for key, question in _QUESTIONS.items():
            while answer := input(f"{question}{f' [{_shown(known[key])}]' if key in known else ''}: ").strip():
                try:
                    parse(key, answer)
                except InputError as error:
                    if not sys.stdin.isatty():  # Asking again would shift every later answer.
                        raise
                    print(error)
                else:
                    answers[key] = answer
                    break
    print()
    return answers


def _shown(value: object) -> str:
    return f"{value:g}" if isinstance(value, float | int) else str(value)


def _moment(text: str, device: Home) -> datetime:
    with suppress(ValueError):
        if 1980 <= (moment := datetime.fromisoformat(text.strip().upper())).year <= 2200:
            return moment
    with suppress(ValueError):
        return datetime.combine(datetime.now(device.owner().zone).date(), time.fromisoformat(text.strip().zfill(5)))
    raise InputError(f"--at is {text!r}, but must be a time such as 2024-03-05T15:00, or 15:00 for today")
