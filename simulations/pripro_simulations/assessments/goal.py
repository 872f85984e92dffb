"""The goal model beside two baselines."""

import numpy as np
from numpy.typing import NDArray

from pripro_common.arrays import Floats
from pripro_common.person import Person
from pripro_common.tasks.goal import measure
from pripro_common.tasks.goal_features import describe, own_history, questions
from pripro_simulations.assessments.assessment import Assessment
from pripro_simulations.federation import Record
from pripro_simulations.report import plots
from pripro_simulations.report.blocks import Block, Table
from pripro_simulations.scenario import Scenario

MODEL, HISTORY, TREES = "PriPro", "own history", "pooled trees (no privacy)"
_MOST_TREE_ROWS = 100_000


def assess(scenario: Scenario, record: Record, test: list[Person], participants: list[Person]) -> Assessment:
    task, goal = scenario.publishing(record.models).tasks["goal"], scenario.options.goal
    inputs, reached = _rows(test, goal)
    if not len(reached):
        return Assessment("goal", {}, ["Not scored: the test people have no hour at which the goal was still open."])
    ours = [task.predict(record.models["goal"], each, record.models)[questions(each.days, goal)[0]] for each in test]
    chances = {MODEL: np.concatenate(ours), HISTORY: inputs[:, 0]}
    if (trees := _pooled_trees(*_rows(participants, goal), inputs)) is not None:
        chances[TREES] = trees
    scores = {name: measure(chance, reached) for name, chance in chances.items()}
    blocks: list[Block] = [
        f"The question: at each hour from 8:00 to 21:00, will the day reach {goal:,} steps? Lower is better. Own "
        "history is how often the person's earlier days covered the steps still missing. Pooled trees are gradient "
        "boosting on the participants' raw data: a research baseline with no privacy, which no deployment can run.",
        Table(["Method", "Brier score", "Calibration error"], [(name, *s.values()) for name, s in scores.items()]),
        plots.calibration(chances, reached),
    ]
    figures = {"goal": goal, "scores": scores[MODEL], "baselines": {k: s for k, s in scores.items() if k != MODEL}}
    headline = "Brier score " + ", ".join(f"{name} {each['brier']:.4f}" for name, each in scores.items())
    return Assessment("goal", figures, blocks, headline)


def _rows(people: list[Person], goal: int) -> tuple[Floats, NDArray[np.bool_]]:
    """For each scored hour, own history's answer followed by the model's inputs; and the outcome."""
    inputs, outcomes = [], []
    for person in people:
        (scored, reached), hours = questions(person.days, goal), describe(person)
        columns = [own_history(person.days, goal), hours.so_far, *hours.features]
        inputs.append(np.stack(columns, axis=-1, dtype=np.float32)[scored])
        outcomes.append(reached[scored])
    return np.concatenate(inputs), np.concatenate(outcomes)


def _pooled_trees(inputs: Floats, reached: NDArray[np.bool_], asked: Floats) -> Floats | None:
    from sklearn.ensemble import HistGradientBoostingClassifier

    rows = np.random.default_rng(0).permutation(len(reached))[:_MOST_TREE_ROWS]
    if len(np.unique(reached[rows])) < 2:
        return None
    trees = HistGradientBoostingClassifier(max_depth=4, early_stopping=False, random_state=0)
    return np.asarray(trees.fit(inputs[rows], reached[rows]).predict_proba(asked)[:, 1])
