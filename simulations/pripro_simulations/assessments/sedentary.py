"""The sedentary forecast beside three baselines."""

import numpy as np

from pripro_common.arrays import Floats
from pripro_common.person import Person
from pripro_common.sitting import by_hour
from pripro_common.tasks.sedentary import measure
from pripro_common.tasks.sedentary_features import BLOCK_HOURS, BLOCKS, DAYTIME, questions
from pripro_simulations.assessments.assessment import Assessment
from pripro_simulations.federation import Record
from pripro_simulations.report.blocks import Block, Table
from pripro_simulations.scenario import Scenario

MODEL, LAST, MEAN, TREES = "PriPro", "last block", "own mean", "pooled trees (no privacy)"
_MOST_TREE_ROWS = 30_000


def assess(scenario: Scenario, record: Record, test: list[Person], participants: list[Person]) -> Assessment:
    task, model = scenario.publishing(record.models).tasks["sedentary"], record.models["sedentary"]
    inputs, actual = _rows(test)
    if not len(actual):
        return Assessment("sedentary", {}, ["Not scored: no test person has two blocks worn for two hours."])
    ours = [task.predict(model, person, record.models)[questions(person.days)[0]] for person in test]
    forecasts = {MODEL: np.concatenate(ours), LAST: inputs[:, 0], MEAN: inputs[:, 1]}
    if (trees := _pooled_trees(*_rows(participants), inputs)) is not None:
        forecasts[TREES] = trees
    scores = {name: measure(forecast - actual) for name, forecast in forecasts.items()}
    blocks: list[Block] = [
        "The question: at 6:00, 12:00 and 18:00, what share of the worn minutes in the next six hours will be "
        "sedentary? Lower is better. Last block repeats the latest share, and own mean averages the person's earlier "
        "ones. Pooled trees are gradient boosting on the participants' raw data: a research baseline with no privacy, "
        "which no deployment can run.",
        Table(["Method", "Mean squared error", "Mean absolute error"], [(k, *s.values()) for k, s in scores.items()]),
        *estimate_notes(test),
    ]
    figures = {"scores": scores[MODEL], "baselines": {k: s for k, s in scores.items() if k != MODEL}}
    headline = "MSE " + ", ".join(f"{name} {each['mse']:.4f}" for name, each in scores.items())
    return Assessment("sedentary", figures, blocks, headline)


def estimate_notes(people: list[Person]) -> list[str]:
    count = sum(bool(by_hour(person.days).estimated.any()) for person in people)
    note = f"Sitting is estimated from steps for {count:,} of {len(people):,} people, where it was not measured."
    return [note] if count else []


def _rows(people: list[Person]) -> tuple[Floats, Floats]:
    """For each scored block, the last block's share and the own mean, then the trees' other inputs; and its share."""
    inputs, outcomes = [], []
    for person in people:
        (scored, actual), sitting = questions(person.days), by_hour(person.days)
        worn = ~np.isnan(actual) & DAYTIME
        day, block = np.nonzero(worn)
        before = np.where(worn, actual, 0)
        count, same_count = np.arange(len(day)), (worn.cumsum(axis=0) - worn)[worn]
        columns = (
            np.roll(actual[worn], 1),
            (before[worn].cumsum() - before[worn]) / np.maximum(count, 1),
            (before.cumsum(axis=0) - before)[worn] / np.where(same_count, same_count, np.nan),
            (sitting.minutes / sitting.worn).ravel()[(day * BLOCKS + block) * BLOCK_HOURS - 1],
            count,
            block,
            person.days.weekdays[day] >= 5,
        )
        inputs.append(np.column_stack(columns)[scored[worn]])
        outcomes.append(actual[scored])
    return np.concatenate(inputs), np.concatenate(outcomes)


def _pooled_trees(inputs: Floats, actual: Floats, asked: Floats) -> Floats | None:
    from sklearn.ensemble import HistGradientBoostingRegressor

    if len(actual) < 2:
        return None
    rows = np.random.default_rng(0).permutation(len(actual))[:_MOST_TREE_ROWS]
    trees = HistGradientBoostingRegressor(max_iter=120, max_depth=4, learning_rate=0.06, early_stopping=False)
    # No share is negative, so -1 can stand for unknown even where a whole column is.
    trees.fit(np.nan_to_num(inputs[rows], nan=-1), actual[rows])
    return np.asarray(trees.predict(np.nan_to_num(asked, nan=-1)))
