"""`pripro evaluate`: what a published model says for each person of a population, as a table."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from pripro_common.errors import InputError
from pripro_common.model_folder import Published
from pripro_common.person import DEFAULT_GOAL, HOURS, MAX_GOAL
from pripro_common.tasks.registry import known_tasks
from pripro_simulations.options import check_range
from pripro_simulations.populations.folder import load_population
from pripro_simulations.populations.population import Population
from pripro_simulations.scenario import with_goal


def evaluate(what: str, model: Path, data: Path, goal: int = DEFAULT_GOAL) -> tuple[pd.DataFrame, list[str]]:
    """The table, and the labels that go with it."""
    check_range("goal", goal, 1, MAX_GOAL)
    published = Published.load(model, known_tasks())
    population = with_goal(load_population(data), goal)
    table = TABLES[what](published, population)
    labels = list(published.labels)
    if population.synthetic:
        labels.append("Synthetic data: the people evaluated are generated, not real.")
        table["synthetic"] = 1
    return table, labels


def _goal(published: Published, population: Population) -> pd.DataFrame:
    if "goal" not in published.models:
        raise InputError(f"the model folder holds no goal model, only: {', '.join(published.models) or 'none'}")
    if not population.has("steps"):
        raise InputError(f"{population.source} has no steps")
    task, people = published.tasks["goal"], population.people.values()
    chances = np.concatenate([task.predict(published.models["goal"], person, published.models) for person in people])
    users = pd.Categorical(list(population.people)).repeat([len(person.days) * HOURS for person in people])
    dates = pd.Categorical(np.concatenate([person.days.dates for person in people]).astype(str)).repeat(HOURS)
    hours = np.tile(np.arange(HOURS), len(chances))
    return pd.DataFrame({"user": users, "date": dates, "hour": hours, "probability": chances.ravel().round(6)})


TABLES: dict[str, Callable[[Published, Population], pd.DataFrame]] = {"goal": _goal}
