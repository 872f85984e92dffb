"""Turns options into a plan and people, refusing bad input before any work is done."""

import importlib.util
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from pripro_common.arrays import Model
from pripro_common.errors import InputError
from pripro_common.model_folder import Published, model_bytes, read_model
from pripro_common.person import Person
from pripro_common.plan import Plan
from pripro_common.study import Study
from pripro_common.tasks.contract import Release
from pripro_common.tasks.registry import Registry
from pripro_simulations import calendar
from pripro_simulations.defences.protection import FULL, Protection, as_protected
from pripro_simulations.options import Options
from pripro_simulations.plugins import Plugin, blamed_on, tasks_with
from pripro_simulations.populations.folder import load_population
from pripro_simulations.populations.population import Population
from pripro_simulations.populations.synthetic import synthetic_population
from pripro_simulations.studies import study_for, with_vocabulary

SYNTHETIC_TEST_PEOPLE = 300
_FALSE_DELTA = "The stated δ does not hold: for this ε and δ, the noise's tails end too soon. A real study is refused."


@dataclass(frozen=True)
class Scenario:
    options: Options
    plan: Plan
    plugins: tuple[Plugin, ...]
    phones: Population
    test: Population
    test_origin: str
    """Completes "Scores are exact, on N ..."."""
    labels: list[str]
    """What every output must say."""
    notes: list[str]
    protection: Protection = FULL

    def publishing(self, models: dict[str, Model]) -> Published:
        tasks = {name: self.plan.stages[name].task for name in models}
        return as_protected(Published(self.plan.study, tasks, models, self.labels, self.protection.switched_off))


def build_scenario(options: Options, set_aside: float = 0) -> Scenario:
    """If the options leave nobody of `--data` to score on, that share of its people is set aside."""
    plugins = tuple(map(Plugin.read, options.plugins))
    registry = tasks_with(plugins)
    if options.engine == "ray" and not importlib.util.find_spec("ray"):
        raise InputError('the ray engine is an extra: run pip install ".[ray]" in the PriPro checkout')
    study = study_for(options, registry, options.clients)  # A broken study is refused before any data is read.
    phones, left_out = _phones(options, study, set_aside)
    study, notes = _runnable(study_for(options, registry, len(phones)), registry, phones)
    if not study.activities and any("activities" in registry[name].inputs for name in study.tasks):
        study, note = with_vocabulary(study, phones)
        notes.append(note)
    plan = Plan(study, registry)
    _rehearse(plan)
    test, origin = _test_people(options, phones, left_out)
    labels = ["Synthetic data: the people who took part are generated, not real."] if phones.synthetic else []
    if options.seed is not None:
        labels.append("Seeded run: whoever knows the seed can take the noise out, so ε does not hold against them.")
    if options.calendar:
        labels.append(calendar.label(plan, len(phones), options.churn))
    if not plan.delta_holds:
        labels.append(_FALSE_DELTA)
    return Scenario(options, plan, plugins, phones, with_goal(test, options.goal), origin, labels, notes)


def with_goal(population: Population, goal: int) -> Population:
    people = population.people.items()
    aiming = {user: replace(each, profile=msgspec.structs.replace(each.profile, goal=goal)) for user, each in people}
    return replace(population, people=aiming)


def _phones(options: Options, study: Study, set_aside: float) -> tuple[Population, Population | None]:
    if options.data is None:
        return synthetic_population(options.clients or study.participants, options.seed or 0), None
    everyone = load_population(options.data)
    count = options.clients or len(everyone)
    if count == len(everyone) and not options.test:
        count -= int(set_aside * count)
    return everyone.split(count, options.seed or 0)


def _runnable(study: Study, registry: Registry, phones: Population) -> tuple[Study, list[str]]:
    lacking = {name: [kind for kind in registry[name].inputs if not phones.has(kind)] for name in study.tasks}
    notes = [
        f"Skipped {name}: {phones.source} has no {' or '.join(kinds)}." for name, kinds in lacking.items() if kinds
    ]
    tasks = {name: settings for name, settings in study.tasks.items() if not lacking[name]}
    if not tasks:
        raise InputError(f"no task can run. {' '.join(notes)}")
    return msgspec.structs.replace(study, tasks=tasks), notes


def _rehearse(plan: Plan) -> None:
    """A device hides its task's failures, so try each task openly first, on a synthetic person."""
    (person,) = synthetic_population(1, seed=0).people.values()
    rng = np.random.default_rng(0)
    for name, stage in plan.stages.items():
        with blamed_on(f"the task {name} failed on a synthetic person"):
            task = stage.task
            model = task.publishable(task.first_model({}, rng))
            download = read_model(model_bytes(model), task)
            vector = task.checked_vector(task.prepare(person, {}), download, rng)
            vector = vector / max(1.0, float(np.linalg.norm(vector)))
            mean = np.outer(vector[: task.taste], vector) if task.taste else vector
            release = Release(mean, plan.study.participants, 0.01, 1, stage.rounds)
            task.publishable(task.next_model(model, {}, release)[0])


def _test_people(options: Options, phones: Population, left_out: Population | None) -> tuple[Population, str]:
    if options.test:
        test = load_population(options.test)
        people = {user: each for user, each in test.people.items() if not _same(each, phones.people.get(user))}
        if not people:
            raise InputError(f"everyone in {options.test} takes part, so nobody is left to score on")
        kind = "synthetic people" if test.synthetic else "people"
        others = f" ({len(test) - len(people):,} others did, and are not scored)" if len(people) < len(test) else ""
        return replace(test, people=people), f"{kind} of {test.source} who took no part{others}"
    if left_out:
        kind = "synthetic people" if phones.synthetic else "people"
        return left_out, f"{kind} of {phones.source} who were left out and took no part"
    # Far from the first people of any seed, who may have been saved to a folder and be taking part.
    fresh = synthetic_population(SYNTHETIC_TEST_PEOPLE, options.seed or 0, first=10**6)
    advice = "" if phones.synthetic else " (for scores on real people, give --test, or leave some out with --clients)"
    return fresh, f"synthetic people who took no part{advice}"


def _same(one: Person, other: Person | None) -> bool:
    """Whether two records with one id may be one person: nothing that both of them know differs."""
    if other is None:
        return False
    facts = zip(msgspec.structs.astuple(one.profile), msgspec.structs.astuple(other.profile), strict=True)
    _, ours, theirs = np.intersect1d(one.days.dates, other.days.dates, return_indices=True)
    steps_differ = (np.abs(one.days.steps[ours] - other.days.steps[theirs]) > 0).any()
    return not steps_differ and all(None in pair or pair[0] == pair[1] for pair in facts)
