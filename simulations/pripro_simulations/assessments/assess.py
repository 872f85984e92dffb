"""Assesses every task of a run."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pripro_common.person import Person
from pripro_common.tasks.contract import Task
from pripro_simulations.assessments import cube, goal, groups, outcomes, ranking, sedentary
from pripro_simulations.assessments.assessment import MOST_PEOPLE, Assessment
from pripro_simulations.federation import Record
from pripro_simulations.plugins import blamed_on
from pripro_simulations.populations.population import Population
from pripro_simulations.report import plots
from pripro_simulations.report.blocks import Block, Table
from pripro_simulations.scenario import Scenario

CURVE_POINTS = 10
CURVE_PEOPLE = 300

Assessor = Callable[[Scenario, Record, list[Person], list[Person]], Assessment]
"""It is given the people to score on, then those who took part, for baselines that have no privacy."""

ASSESSORS: dict[str, Assessor] = {
    "cube": cube.assess,
    "goal": goal.assess,
    "groups": groups.assess,
    "sedentary": sedentary.assess,
}


def assess(scenario: Scenario, record: Record) -> list[Assessment]:
    """The ranking comes first, because it is what its three tasks are for."""
    tasks = {name: stage.task for name, stage in scenario.plan.stages.items()} | scenario.publishing(
        record.models
    ).tasks
    found = [_assess(scenario, record, task) for task in tasks.values()]
    if record.models.keys() & {"cube", "exercise"} and scenario.test.has("activities"):
        test, participants = sample(scenario.test, MOST_PEOPLE), list(scenario.phones.people.values())
        blend = ranking.assess(scenario, record, test, participants)
        found.insert(0, replace(blend, blocks=[_where(scenario, test), *blend.blocks]) if blend.figures else blend)
    return found


def _where(scenario: Scenario, test: list[Person]) -> str:
    return f"Scores are exact, on {len(test):,} {scenario.test_origin}."


def _assess(scenario: Scenario, record: Record, task: Task) -> Assessment:
    if task.name not in record.models:
        return Assessment(task.name, {}, ["No round reached the minimum cohort, so no model was published."])
    if task.name == "outcomes":  # It describes those who took part, so it needs no test people.
        return outcomes.assess(scenario, record)
    if lacking := [kind for kind in task.inputs if not scenario.test.has(kind)]:
        return Assessment(task.name, {}, [f"Not scored: the test people have no {' or '.join(lacking)}."])
    test = sample(scenario.test, MOST_PEOPLE)
    with blamed_on(f"scoring {task.name} failed"):
        curve = _curve(record, task, sample(scenario.test, CURVE_PEOPLE))
        if task.name in ASSESSORS:
            own = ASSESSORS[task.name](scenario, record, test, sample(scenario.phones, MOST_PEOPLE))
        else:
            own = _by_own_score(record, task, test)
    if not own.figures:
        return own
    blocks: list[Block] = [_where(scenario, test), *own.blocks]
    if len(curve) > 1:
        people = min(len(scenario.test), CURVE_PEOPLE)
        blocks.append(
            plots.learning_curve(curve, f"Learning curve: on {people:,} of those people. Round 0 is untrained.")
        )
    return Assessment(task.name, own.figures | {"curve": curve}, blocks, own.headline)


def _by_own_score(record: Record, task: Task, test: list[Person]) -> Assessment:
    scores = {name: float(value) for name, value in task.score(record.models[task.name], test, record.models).items()}
    if not scores:
        return Assessment(task.name, {}, ["The task gives no score. Its model is in the model folder."])
    headline = ", ".join(f"{name} {value:.4g}" for name, value in scores.items())
    return Assessment(task.name, {"scores": scores}, [Table(["Figure", "Value"], list(scores.items()))], headline)


def _curve(record: Record, task: Task, people: list[Person]) -> list[dict[str, float]]:
    released = [(each.round.number, each.model) for each in record.of(task.name) if each.model is not None]
    released.insert(0, (0, task.publishable(task.first_model(record.models, np.random.default_rng(0)))))
    curve = []
    for index in np.unique(np.linspace(0, len(released) - 1, CURVE_POINTS).round().astype(int)):
        number, model = released[index]
        if scores := task.score(model, people, record.models):
            curve.append({"round": number} | {name: float(value) for name, value in scores.items()})
    return curve


def sample(population: Population, most: int) -> list[Person]:
    return list(population.split(min(most, len(population)), seed=0)[0].people.values())
