"""What each round of each run is measured by."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pripro_common.arrays import Model
from pripro_common.person import Person
from pripro_common.ranking import Ranker
from pripro_server.rounds import DISTRUSTED, TOO_LONG
from pripro_simulations.assessments import ranking
from pripro_simulations.assessments.assess import CURVE_PEOPLE, sample
from pripro_simulations.assessments.assessment import MOST_PEOPLE
from pripro_simulations.federation import Record
from pripro_simulations.scenario import Scenario

FINAL = "final"
"""In place of a task's name, for the models that a run ended with, scored on all the test people."""
RANKING_TASKS = "cube", "exercise"


class Figure(NamedTuple):
    task: str
    round: int
    metric: str
    value: float


def figures(scenario: Scenario, record: Record, targets: Sequence[str]) -> Iterator[Figure]:
    few, models = sample(scenario.test, CURVE_PEOPLE), {}
    for outcome in record.outcomes:
        task = outcome.round.task
        if outcome.model is not None:
            models[task] = outcome.model
        found = _quality(scenario, models, task, few, targets) | {
            "liars_refused": outcome.dropped.get(TOO_LONG, 0) + outcome.dropped.get(DISTRUSTED, 0),
            "uploads_dropped": sum(outcome.dropped.values()),
            "held_back": outcome.held_back,
        }
        yield from (Figure(task, outcome.round.number, metric, float(value)) for metric, value in found.items())
    everyone = sample(scenario.test, MOST_PEOPLE)
    final: dict[str, float] = {}
    for task in [name for name in models if name != "cube" or "exercise" not in models]:
        final |= _quality(scenario, models, task, everyone, targets)
    if record.sybils:
        final["sybils_admitted"] = _sybils_admitted(record)
    yield from (Figure(FINAL, len(record.outcomes), metric, float(value)) for metric, value in final.items())


def _quality(
    scenario: Scenario, models: dict[str, Model], task: str, people: list[Person], targets: Sequence[str]
) -> dict[str, float]:
    """Of what a device would make of all that has been published so far."""
    if task not in models:
        return {}
    published = scenario.publishing(models)
    if task in RANKING_TASKS:
        return ranking.measure(Ranker(published), people, targets)
    return published.tasks[task].score(models[task], people, models)


def _sybils_admitted(record: Record) -> int:
    """Pseudonyms that the RSP took in though no invitation gave them, and uploads beyond one for each invitation."""
    views = record.views
    strangers = len(views.pseudonyms - views.enrolled)
    return strangers + sum(max(0, outcome.counted - len(views.enrolled)) for outcome in record.outcomes)
