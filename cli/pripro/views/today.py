"""The day, for a person and for a program."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import numpy as np

from pripro.views.text import counted, paragraphs
from pripro_client.planning.targets import Status
from pripro_client.planning.today import Today
from pripro_common.tasks.sedentary_features import BLOCK_HOURS

_BAR = 30


def as_json(today: Today) -> dict[str, Any]:
    targets, age = today.targets, today.data_age
    nudge = today.nudge
    found = {
        "time": today.now.isoformat(timespec="minutes"),
        "steps": today.steps,
        "goal": today.goal,
        "probability": round(today.probability, 4),
        "replanned": targets.status is not Status.ON_TRACK,
        "status": targets.status,
        "reason": reason(today),
        "reachable_goal": targets.aim,
        "assumed_steps": targets.assumed,
        "plan": [{"hour": hour, "steps": steps} for hour, steps in today.plan.items()],
        "pattern": today.pattern.name,
        "data_age_hours": None if age is None else round(age / timedelta(hours=1), 2),
        "sedentary": round(today.forecast.share, 4),
        "sitting": {
            "forecast_hour": today.forecast.start,
            "estimated": today.forecast.estimated,
            "minutes": round(today.sat.minutes),
            "bouts": [bout._asdict() for bout in today.sat.bouts],
            "breaks": today.sat.breaks,
            "usual": today.usually_sat and today.usually_sat._asdict(),
            "recurring": [each._asdict() for each in today.recurring],
        },
        "recent": today.features._asdict(),
        "nudge": nudge
        and {"name": nudge.entry.name, "met": nudge.entry.met, "tags": sorted(nudge.entry.tags), "text": nudge.text},
        "advice": today.advice,
        "lacks": today.lacks,
        "labels": today.labels,
    }
    paused = {"goal": None, "probability": None, "reachable_goal": None, "replanned": False, "status": "paused"}
    return found | paused if today.paused else found


def as_text(today: Today) -> str:
    return paragraphs(
        [f"{today.now:%A} {today.now.day} {today.now:%B %Y, %H:%M}", *_progress(today), data_age(today)],
        [reason(today), *today.advice],
        [] if today.paused else _chart(today),
        [today.nudge.text] if today.nudge else [],
        sitting(today),
        [*today.lacks, *(f"About the models: {label}" for label in today.labels)],
    )


def _progress(today: Today) -> Iterator[str]:
    goal = f" of {today.goal:,}" + ("" if today.goal_is_set else ", a goal chosen for you")
    yield f"Steps: {today.steps:,}{'' if today.paused else goal}"
    yield chance(today)


def chance(today: Today) -> str:
    """Empty if there is no goal left to reach."""
    if today.paused or today.steps >= today.goal:
        return ""
    judged = f", as judged at {today.judged_at}:00" if 0 < today.judged_at < today.now.hour else ""
    return f"Chance of reaching it: {min(max(today.probability, 0.01), 0.99):.0%}{judged}"


def reason(today: Today) -> str:
    """Why the plan is what it is."""
    if today.paused:
        return "There is no step goal for now."
    targets, whose = today.targets, "your" if today.pattern.own >= 0.5 else "a typical"
    pattern = f"{whose} {'even' if today.pattern.name == 'uniform' else today.pattern.name} pattern"
    match targets.status:
        case Status.REACHED:
            return "Goal reached. Anything more is a bonus."
        case Status.OUT_OF_REACH if not any(today.plan.values()):
            return "The goal is out of reach today, and the day is done. Tomorrow starts afresh."
        case Status.OUT_OF_REACH:
            return f"The goal is out of reach today without overdoing it. The plan aims for {targets.aim:,} instead."
        case Status.BEHIND:
            return f"Re-planned: you are {targets.shortfall:,} steps behind. They are spread to fit {pattern}."
        case Status.AHEAD:
            return f"Re-planned: you are {-targets.shortfall:,} steps ahead, so the rest of the day eases off."
    return f"The plan is unchanged. It follows {pattern}."


def data_age(today: Today) -> str:
    if today.newest is None or today.data_age is None:
        return "No steps are recorded yet."
    hours = int(today.data_age / timedelta(hours=1))
    if not hours:
        line = "Your data is up to date."
    else:
        age = counted(hours // 24, "day") if hours >= 48 else counted(hours, "hour")
        line = f"Your newest data is {age} old ({today.newest:%Y-%m-%d %H:%M})."
    if today.targets.assumed >= 50 and not today.paused and today.steps < today.goal:
        line += f" Hours without data are taken to have gone to plan: about {round(today.targets.assumed, -1):,} steps."
    return line


def _chart(today: Today) -> Iterator[str]:
    plan, walked = today.plan, np.nan_to_num(today.hourly).astype(int)
    hours = [hour for hour in range(24) if plan.get(hour) or walked[hour]]
    if not hours:
        return
    scale = _BAR / max(1, *(walked[hour] + plan.get(hour, 0) for hour in hours))
    yield f"{'hour':5}  {'█ walked  ░ planned':{_BAR}} {'walked':>7} {'plan':>6}"
    for hour in hours:
        bar = "█" * round(walked[hour] * scale) + "░" * round(plan.get(hour, 0) * scale)
        done, target = f"{walked[hour]:,}" if walked[hour] else "", f"{plan[hour]:,}" if hour in plan else ""
        yield f"{hour:02}:00  {bar[:_BAR]:{_BAR}} {done:>7} {target:>6}"


def sitting(today: Today) -> Iterator[str]:
    forecast, sat, usual = today.forecast, today.sat, today.usually_sat
    day = " tomorrow" if forecast.start < today.now.hour + (today.now.minute > 0) else ""
    basis = "" if forecast.known_hours else " That is a default, with no data of yours."
    block = f"{forecast.start}:00 to {forecast.start + BLOCK_HOURS}:00"
    yield f"Sitting forecast{day}, {block}: {forecast.share:.0%} of the time.{basis}"
    if sat.known_hours:
        yield f"Today: {_bouts(sat.minutes, len(sat.bouts), sat.longest_hours, sat.breaks)}."
    if usual:
        yield f"A usual day: {_bouts(usual.minutes, usual.bouts, usual.longest_hours, usual.breaks)}."
    for when in dict.fromkeys(each.when for each in today.recurring):
        blocks = ", ".join(f"{each.start}:00 to {each.end}:00" for each in today.recurring if each.when == when)
        yield f"On {when} you usually sit from {blocks}."
    if forecast.estimated or sat.estimated or (usual and usual.estimated):
        yield "Sitting is estimated from your steps, not measured."


def _bouts(minutes: float, bouts: float, longest: float, breaks: float) -> str:
    long = f" (the longest {longest:g} h)" if bouts else ""
    return f"{minutes / 60:.1f} h sitting, {counted(bouts, 'long bout')}{long}, {counted(breaks, 'break')}"
