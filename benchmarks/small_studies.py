"""What a small study gets from the default study file: model quality, and the outcomes' intervals.

Quality comes from real simulations, cryptography included, each with other participants and other noise. The goal and
sedentary models are scored beside their first models, on the same people, who took no part in any run.

Coverage comes from many cheaper draws. Each picks participants from DATA with replacement, clips their real vectors as
a device does, and adds Gaussian noise of the size that the plan gives both servers; nothing is masked. An interval
covers if it holds the mean of the clipped figure over all of DATA. Coverage and width are of the draws that
reported the figure. Figures marked "alone" are for a study with no other task. The last line is JSON.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np

from pripro_common.crypto import masking, noise
from pripro_common.tasks.contract import Release
from pripro_common.tasks.outcomes_figures import GROUPS, figures_of, groups_of
from pripro_simulations.federation import Federation
from pripro_simulations.options import Options
from pripro_simulations.populations.folder import load_population
from pripro_simulations.scenario import build_scenario

SCORES = {"goal": "brier", "sedentary": "mse"}
TEST_PEOPLE = 300


def quality(plan, pool, test, runs):
    scores = defaultdict(list)
    for seed in range(runs):
        federation = Federation(plan, seed)
        models = federation.run(federation.enrol(pool.split(plan.study.participants, seed)[0].people.values())).models
        for name, score in SCORES.items():
            scores[name].append(plan.stages[name].task.score(models[name], test, models)[score])
    found = {}
    for name, score in SCORES.items():
        task = plan.stages[name].task
        first = task.score(task.publishable(task.first_model({}, np.random.default_rng(0))), test, {})[score]
        figures = {"first": first, "mean": np.mean(scores[name]), "best": min(scores[name]), "worst": max(scores[name])}
        found[f"{name}_{score}"] = {key: round(float(value), 5) for key, value in figures.items()}
    return found


def true_means(people):
    values = defaultdict(list)
    for person in people:
        groups = [GROUPS[part][at] for part, at in groups_of(person.profile).items() if at is not None]
        for figure, value in (figures_of(person) or {}).items():
            for group in groups:
                values[figure.name, group].append(value)
    return {key: np.mean(each) for key, each in values.items()}


def intervals(plan, people, truth, draws):
    task, count, rng = plan.stages["outcomes"].task, plan.study.participants, np.random.default_rng(0)
    (terms,) = (each for each in plan.rounds(1) if each.task == "outcomes")
    vectors = np.array([masking.clip(task.prepare(person, {})) for person in people]) / masking.CLIP
    spread, rows = noise.relative_noise(terms) / count, defaultdict(list)
    for _ in range(draws):
        mean = rng.choice(vectors, count).mean(axis=0) + rng.normal(0, spread, task.size)
        model, _ = task.next_model({}, {}, Release(mean, count, spread, 1, 1))
        for row in task.table(task.publishable(model)):
            rows[row["figure"], row["group"]] += [] if row["estimate"] is None else [(row["low"], row["high"])]
    found = {}
    for key, bounds in rows.items():
        true = truth.get(key, np.nan)
        found[", ".join(key)] = {
            "reported": len(bounds) / draws,
            "coverage": round(float(np.mean([low <= true <= high for low, high in bounds])), 3) if bounds else None,
            "median_width": round(float(np.median(np.diff(bounds))), 3) if bounds else None,
        }
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA", help="a population folder with steps")
    parser.add_argument("--devices", type=int, nargs="+", default=[20, 50, 100])
    parser.add_argument("--runs", type=int, default=5, help="simulations of each size; 0 measures only the intervals")
    parser.add_argument("--draws", type=int, default=4000)
    given = parser.parse_args()
    everyone = load_population(given.data)
    test, pool = everyone.split(min(TEST_PEOPLE, len(everyone) // 3), seed=0)
    if not everyone.has("steps") or max(given.devices) > (len(pool) if given.runs else len(everyone)):
        parser.error(f"{given.data} has too few people with steps; lower --devices")
    people, sizes = list(everyone.people.values()), {}
    truth = true_means(people)
    for devices in given.devices:
        plan = build_scenario(Options(data=given.data, clients=devices)).plan
        found = quality(plan, pool, list(test.people.values()), given.runs) if given.runs else {}
        sizes[devices] = found | intervals(plan, people, truth, given.draws)
        alone = build_scenario(Options(data=given.data, clients=devices, tasks=("outcomes",))).plan
        sizes[devices] |= {f"{key} (alone)": each for key, each in intervals(alone, people, truth, given.draws).items()}
        print(f"{devices} devices", *(f"  {name}: {each}" for name, each in sizes[devices].items()), sep="\n")
    method = {"runs": given.runs, "draws": given.draws, "test_people": len(test)}
    print(json.dumps({"population": everyone.source, "synthetic": everyone.synthetic, **method, "devices": sizes}))


if __name__ == "__main__":
    main()
