"""Replays the plan on a population's days that reached the goal, beside an even split of the steps still missing.

Each plan is made from earlier data alone. The last line is JSON: the mean absolute gap, in steps an hour, between each
method and what the person then did in their waking hours.
"""

import argparse
import json
from datetime import datetime, time
from pathlib import Path

import msgspec
import numpy as np

from pripro_client.health import Health
from pripro_client.owner import Owner, Preferences
from pripro_client.planning.today import plan_today
from pripro_client.situation import Situation
from pripro_common.model_folder import Published
from pripro_common.person import Days
from pripro_common.tasks.registry import known_tasks
from pripro_simulations.populations.folder import load_population

HOURS = 8, 12, 15, 18


def gaps(person, index, hour, goal, published):
    steps = person.days.steps[: index + 1].copy()
    actual, steps[-1, hour:] = np.nan_to_num(steps[-1]), np.nan
    owner = Owner(msgspec.structs.replace(person.profile, goal=goal), Health(screened=True), Preferences())
    now = datetime.combine(person.days.dates[index].item(), time(hour))
    today = plan_today(Situation(owner, Days.of_steps(person.days.dates[: index + 1], steps), now, published))
    if today.steps >= goal or not today.plan:
        return None
    did, even = actual[list(today.plan)], (goal - today.steps) / len(today.plan)
    return np.abs(did - list(today.plan.values())).mean(), np.abs(did - even).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a population folder")
    parser.add_argument("--model", type=Path, help="a model folder, trained on other people")
    parser.add_argument("--goal", type=int, default=8000)
    parser.add_argument("--days", type=int, default=600, help="how many days to draw")
    given = parser.parse_args()
    published = Published.load(given.model, known_tasks()) if given.model else None
    population = load_population(given.data)
    reached = [
        (person, index)
        for person in population.people.values()
        for index in np.flatnonzero(np.nansum(person.days.steps, axis=1) >= given.goal)
    ]
    drawn = [reached[each] for each in np.random.default_rng(0).permutation(len(reached))[: given.days]]
    found = [gap for day in drawn for hour in HOURS if (gap := gaps(*day, hour, given.goal, published))]
    if not found:
        raise SystemExit("no day reached the goal")
    plan, even = np.mean(found, axis=0).tolist()
    figures = {
        "plans": len(found),
        "plan": round(plan, 1),
        "even_split": round(even, 1),
        "ratio": round(plan / even, 3),
    }
    print(json.dumps(figures | {"synthetic": population.synthetic}))


if __name__ == "__main__":
    main()
